"""Flow graphs as CoNLL-U, in the columns of Donatelli et al. 2021. A block of lines is a whole recipe.

Column 4 is the part of speech, 5 the tag, 7 and 8 the first head and its label, and 9 lists further heads.
The writer adds what those leave out: the id and title in comments, and in column 10 where each line starts.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lightning_gsir.datasets.flow_graphs.tagged_text import TaggedText, with_changes, writable_graph
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text, visible_files, write_text
from lightning_gsir.graph.tags import tag_names
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.text.recipe_words import SENTENCE_ENDS

_SPLIT_IN_NAME = re.compile(r"(?:^|[-_. ])(train|training|dev|val|valid|validation|test|testing)$")
_COMMENT = re.compile(r"#\s*(sent_id|title|language|group|synthetic)\s*=\s*(.*)")
_FURTHER_HEAD = re.compile(r"""\(\s*(\d+)\s*,\s*['"]([^'"]+)['"]\s*\)|(\d+):([^|]+)""")
_LINE_START = re.compile(r"\bLine=(steps|ingredients)\b")
_Block = list[tuple[str, str]]  # each line after its place in the file


class ConlluReader(Reader):
    """A file's name gives its split. Where no line starts are marked, each sentence is a step."""

    def recognises(self, path: Path) -> bool:
        return bool(visible_files(path, "*.conllu")) if path.is_dir() else path.suffix.lower() == ".conllu"

    def read(self, path: Path) -> Corpus:
        recipes = []
        for file in visible_files(path, "*.conllu") if path.is_dir() else [path]:
            split = named[1] if (named := _SPLIT_IN_NAME.search(file.stem.lower())) else None
            for number, block in enumerate(_blocks(file), 1):
                recipes.append(_recipe(block, id=f"{file.stem}-{number}", split=split))
        return Corpus(path, recipes)


def _blocks(path: Path) -> Iterator[_Block]:
    """A recipe ends where word 1 comes again, so that a blank line too many or too few does no harm."""
    block: _Block = []
    comments: _Block = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.startswith("#"):
            comments.append((f"{path}, line {number}", line))
        elif line.strip():
            if block and line.split("\t")[0].strip() == "1":
                yield block
                block = []
            block += [*comments, (f"{path}, line {number}", line)]
            comments = []
    if block:
        yield block


def _recipe(block: _Block, **fields: str | None) -> Recipe:
    text = TaggedText(r"(?P<place>[BI])-(?P<type>.+)")
    marked = any(_LINE_START.search(line) for _, line in block)
    for where, line in block:
        if line.startswith("#"):
            if comment := _COMMENT.fullmatch(line.strip()):
                fields[comment[1].removeprefix("sent_")] = comment[2]
            continue
        if len(columns := [column.strip(" ") for column in line.rstrip().split("\t")]) != 10:
            raise UserError(f"{where}: {len(columns)} columns, where CoNLL-U has 10. Separate them with tabs.")
        number, word, _, part_of_speech, tag, _, head, label, further, misc = columns
        if start := _LINE_START.search(misc):
            text.new_line(start[1])
        elif not text.lines or (not marked and text.lines[-1]["words"][-1] in SENTENCE_ENDS and tag[:2] != "I-"):
            text.new_line()
        text.add_word(number, word, tag, where, parts_of_speech="" if part_of_speech == "_" else part_of_speech)
        if head not in ("0", "_"):
            text.add_edge(number, head, label, where)
        if _FURTHER_HEAD.sub("", further).strip("_[],| "):
            raise UserError(f"{where}: column 9 should be _ or further heads, as in [(35, 'f-eq')] or 35:f-eq.")
        for match in _FURTHER_HEAD.finditer(further):
            other = match[1] or match[3], match[2] or match[4]
            if other[0] != "0" and other != (head, label):
                text.add_edge(number, *other, where)
    return with_changes(text.recipe(block[0][0], **fields))


def write_conllu(recipes: Sequence[Recipe], folder: Path) -> None:
    """`train.conllu`, `dev.conllu` and `test.conllu`; recipes without a split go to `recipes.conllu`."""
    files: dict[str, list[str]] = {}
    for recipe in recipes:
        name = "dev" if recipe.split == "val" else recipe.split or "recipes"
        files.setdefault(name, []).extend([*_lines(recipe), ""])
    for stem, lines in files.items():
        write_text(folder / f"{stem}.conllu", "\n".join(lines) + "\n")


def _lines(recipe: Recipe) -> Iterator[str]:
    graph = writable_graph(recipe, forbidden="\t\r\n")
    comments = {"sent_id": recipe.id, "title": recipe.title, "language": recipe.language, "group": recipe.group}
    for name, value in (comments | {"synthetic": "true" if recipe.synthetic else None}).items():
        if value:
            yield f"# {name} = {' '.join(value.splitlines())}"
    heads: dict[int, list[tuple[int, str]]] = {}
    for edge in graph.edges:
        heads.setdefault(graph.entities[edge.source].start, []).append(
            (graph.entities[edge.target].start + 1, edge.label)
        )
    tags = enumerate(tag_names(graph, "{place}-{type}"))
    for line in graph.lines:
        for position, word in enumerate(line.words):
            index, tag = next(tags)
            (head, label), *further = heads.get(index, [(0, "root")])
            part_of_speech = line.parts_of_speech[position] if line.parts_of_speech else ""
            misc = "" if position else f"Line={line.section}"
            columns = index + 1, word, "", part_of_speech, tag, "", str(head), label, further, misc
            yield "\t".join(str(column or "_") for column in columns)
