"""What the flow graph formats share: words with BIO tags, and edges between the first words of entities."""

import re
import unicodedata
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lightning_gsir.console import note
from lightning_gsir.errors import UserError, some
from lightning_gsir.graph.changes import derive_changes
from lightning_gsir.graph.tags import can_be_tagged
from lightning_gsir.schema import FlowGraph, Recipe
from lightning_gsir.text.language import language_of
from lightning_gsir.text.recipe_words import join_words

_NO_EDGE = "-"
_STRAY_LABELS = {"s": "d", "v": "v-tm"}  # of the English corpus


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip()


def starts_with_field(path: Path, *names: str) -> bool:
    """Whether the first bytes of a JSON file hold one of these field names."""
    with path.open("rb") as file:
        start = file.read(4096)
    return any(f'"{name}"'.encode() in start for name in names)


def writable_graph(recipe: Recipe, forbidden: str) -> FlowGraph:
    """The recipe's graph, if a format whose fields cannot hold the `forbidden` characters can store it."""
    if (graph := recipe.graph) is None or not any(graph.words):
        raise UserError(f"The recipe '{recipe.id}' has no flow graph with words, which is all that this format holds.")
    for name in (*graph.words, *(entity.type for entity in graph.entities), *(edge.label for edge in graph.edges)):
        if not name or not set(name).isdisjoint(forbidden):
            raise UserError(f"The recipe '{recipe.id}' has {name!r} in its graph, which this format cannot hold.")
    if not can_be_tagged(graph):
        raise UserError(f"The recipe '{recipe.id}' has entities that overlap or cross lines, which tags cannot show.")
    return graph


@dataclass
class TaggedText:
    """Collects one recipe. `tag_pattern` is a regular expression with the groups `type` and `place` (B or I)."""

    tag_pattern: str = r"(?P<type>.+)-(?P<place>[BI])"
    lines: list[dict[str, Any]] = field(default_factory=list)
    _tags: list[tuple[str, str] | None] = field(default_factory=list)
    _line_starts: set[int] = field(default_factory=set)
    _word_numbers: dict[Hashable, int] = field(default_factory=dict)
    _links: list[tuple[Hashable, Hashable, str, str]] = field(default_factory=list)
    _entity_numbers: dict[int, int] = field(default_factory=dict)

    def new_line(self, section: str = "steps") -> None:
        self.lines.append({"section": section, "words": []})
        self._line_starts.add(len(self._tags))

    def add_word(self, key: Hashable, word: str, tag: str, where: str, **columns: Any) -> None:
        """`key` is how the format's edges name the word. `columns` go to the line's other lists."""
        match = re.fullmatch(self.tag_pattern, tag := _plain(tag))
        if not match and tag != "O":
            raise UserError(f"{where}: '{tag}' is no entity tag. Give O, or a type with B or I as in the other lines.")
        if key in self._word_numbers:
            raise UserError(f"{where}: a second word is numbered {key}. Renumber it.")
        self._word_numbers[key] = len(self._tags)
        self._tags.append((match["type"], match["place"]) if match else None)
        for name, value in {"words": word, **columns}.items():
            self.lines[-1].setdefault(name, []).append(value)

    def add_edge(self, source: Hashable, target: Hashable, label: str, where: str) -> None:
        if not (label := _plain(label)):
            raise UserError(f"{where}: the edge has no label. Give one.")
        if label != _NO_EDGE:
            self._links.append((source, target, _STRAY_LABELS.get(label, label), where))

    def entity_at(self, key: Hashable, where: str) -> int:
        """The number of the entity that holds a word, once `recipe` has been called."""
        if key not in self._word_numbers:
            raise UserError(f"{where}: there is no word {key}. Mend the number.")
        if self._word_numbers[key] not in self._entity_numbers:
            raise UserError(f"{where}: word {key} is in no entity. Tag it, or remove what points at it.")
        return self._entity_numbers[self._word_numbers[key]]

    def _entities(self, where: str) -> list[dict[str, Any]]:
        linked = {self._word_numbers.get(key) for link in self._links for key in link[:2]}
        entities: list[dict[str, Any]] = []
        strays = []
        for (key, number), tag in zip(self._word_numbers.items(), self._tags, strict=True):
            if tag is None:
                continue
            adjoins = bool(entities) and (entities[-1]["end"], entities[-1]["type"]) == (number, tag[0])
            if tag[1] == "I" and adjoins and number not in self._line_starts:
                entities[-1]["end"] += 1
            elif tag[1] == "B" or number in linked:
                entities.append({"start": number, "end": number + 1, "type": tag[0]})
            else:
                strays.append(str(key))
                continue
            self._entity_numbers[number] = len(entities) - 1
        if strays:
            note(f"{where}: the I tag of word {some(strays)} continues no entity, and is read as O.")
        return entities

    def recipe(self, where: str, **fields: Any) -> Recipe:
        """The recipe with its text and graph, but no changes yet. Edges are in the order of their sources."""
        entities = self._entities(where)
        edges: list[dict[str, Any]] = [
            {"source": self.entity_at(source, at), "target": self.entity_at(target, at), "label": label}
            for source, target, label, at in self._links
        ]
        texts = [(line["section"], join_words(line["words"])) for line in self.lines]
        record = {
            "language": language_of(text for section, text in texts if section == "steps"),
            "ingredients": [text for section, text in texts if section == "ingredients"],
            "steps": [{"text": text or None} for section, text in texts if section == "steps"],
            "graph": {"lines": self.lines, "entities": entities, "edges": sorted(edges, key=lambda e: e["source"])},
        }
        return Recipe.parse(record | fields, where)


def with_changes(recipe: Recipe, counts: Mapping[int, int] | None = None) -> Recipe:
    assert recipe.graph is not None
    recipe.changes = derive_changes(recipe.graph, recipe.language, counts=counts)
    return recipe
