"""The English recipe flow graph corpus (Yamakata et al. 2020): a `.list` of words and a `.flow` of edges a recipe."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from lightning_gsir.console import note
from lightning_gsir.datasets.flow_graphs.tagged_text import TaggedText, with_changes, writable_graph
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text, visible_files, write_text
from lightning_gsir.graph.tags import tag_names
from lightning_gsir.schema import Corpus, Line, Recipe
from lightning_gsir.text.recipe_words import SENTENCE_ENDS

_FIELD = re.compile(r"[^ \t\r]+")  # some words hold other kinds of space
_UNSAFE_IN_A_NAME = re.compile(r'^\.|[\0-\x1f%/\\:*?"<>|]')
_NUMBER = re.compile(r"\d{1,9}")


class EnglishFlowGraphReader(Reader):
    """A word is named by its step, its sentence within the step, and its first character within the sentence."""

    def recognises(self, path: Path) -> bool:
        return bool(visible_files(path, "**/*.list")) if path.is_dir() else path.suffix.lower() in (".list", ".flow")

    def read(self, path: Path) -> Corpus:
        files = visible_files(path, "**/*") if path.is_dir() else visible_files(path.parent)
        recipes: dict[Path, dict[str, Path]] = {}
        for file in files:
            if file.suffix.lower() in (".list", ".flow") and (path.is_dir() or file.stem == path.stem):
                recipes.setdefault(file.with_suffix(""), {})[file.suffix.lower()] = file
        corpus = Corpus(path, [])
        for stem, pair in recipes.items():
            if missing := {".list", ".flow"} - pair.keys():
                self.skip(corpus, stem.name, UserError(f"{stem}{missing.pop()}: no such file. Add it."))
            else:
                corpus.recipes.append(_recipe(pair[".list"], pair[".flow"]))
        return corpus


def _recipe(words: Path, edges: Path) -> Recipe:
    text, step = TaggedText(), None
    for where, fields in _rows(words, read_text(words).split("\n")):
        if len(fields) not in (5, 6):  # a few words have no part of speech
            raise UserError(f"{where}: give step, sentence, character, word, part of speech and tag, with spaces.")
        key = _word_key(fields[:3], where)
        if key[0] != step:
            text.new_line()
            step = key[0]
        text.add_word(key, fields[3], fields[-1], where, parts_of_speech="".join(fields[4:-1]), positions=key[1:])
    if not text.lines:
        raise UserError(f"{words}: holds no words. Fill it or remove it.")
    lines = edges.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    # Comments are in Shift JIS in the published files, and everything else is ASCII.
    for where, fields in _rows(edges, [line.partition(b"#")[0].decode(errors="replace") for line in lines]):
        if len(fields) != 7:
            raise UserError(f"{where}: give three numbers for the source, a label, and three for the target.")
        text.add_edge(_word_key(fields[:3], where), _word_key(fields[4:], where), fields[3], where)
    return with_changes(text.recipe(str(words), id=unquote(words.stem)))


def _rows(path: Path, lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(lines, 1):
        if (fields := _FIELD.findall(line)) and not fields[0].startswith("#"):
            yield f"{path}, line {number}", fields


def _word_key(fields: list[str], where: str) -> tuple[int, ...]:
    if not all(map(_NUMBER.fullmatch, fields)):
        raise UserError(f"{where}: '{' '.join(fields)}' should be the numbers of a step, a sentence and a character.")
    return tuple(map(int, fields))


def write_english_flow_graphs(recipes: Sequence[Recipe], folder: Path) -> None:
    """A `.list` and a `.flow` for each recipe, named by its id with unsafe characters percent-encoded."""
    graphs = [writable_graph(recipe, forbidden=" \t\r\n") for recipe in recipes]
    if any(line.section == "ingredients" for graph in graphs for line in graph.lines):
        note("This format has no ingredient list, so its lines are written as steps. CoNLL-U keeps them apart.")
    for recipe, graph in zip(recipes, graphs, strict=True):
        keys, parts = [], []
        for step, line in enumerate(graph.lines, 1):
            keys += [f"{step} {sentence} {character}" for sentence, character in line.positions or _positions(line)]
            parts += line.parts_of_speech or [""] * len(line.words)
        words = zip(keys, graph.words, parts, tag_names(graph, "{type}-{place}"), strict=True)
        starts = [keys[entity.start] for entity in graph.entities]
        name = _UNSAFE_IN_A_NAME.sub(lambda match: f"%{ord(match[0]):02X}", recipe.id)
        write_text(folder / f"{name}.list", "".join(" ".join(fields) + "\n" for fields in words))
        edges = (f"{starts[edge.source]} {edge.label} {starts[edge.target]}\n" for edge in graph.edges)
        write_text(folder / f"{name}.flow", "".join(edges))


def _positions(line: Line) -> Iterator[tuple[int, int]]:
    sentence, character = 1, 1
    for word in line.words:
        yield sentence, character
        sentence, character = (sentence + 1, 1) if word in SENTENCE_ENDS else (sentence, character + len(word) + 1)
