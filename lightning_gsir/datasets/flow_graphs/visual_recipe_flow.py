"""Visual Recipe Flow (Shirai et al. 2022), first named Recipe-GSIR.

`annotations.json` holds offsets and frame numbers. The authors' script downloads the rest into `recipes/<id>/` beside
it. Without that folder the words are empty and the pictures are times, which is enough for statistics and agreement.
"""

import unicodedata
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel

from lightning_gsir.datasets.flow_graphs.tagged_text import TaggedText, starts_with_field, with_changes
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json, read_text, visible_files
from lightning_gsir.schema import Corpus, Picture, Recipe, validated

_FRAMES_A_SECOND = 3
_NO_FRAME = -1


class _Word(BaseModel, defer_build=True):
    word_id: str
    start_char: int
    end_char: int
    ne: str


class _Edge(BaseModel, defer_build=True):
    start_vertex: str
    end_vertex: str
    label: str


class _StateChange(BaseModel, defer_build=True):
    word_id: tuple[int, int, int]  # of the action
    before: int
    after: int


class _Annotation(BaseModel, defer_build=True):
    ingredients: list[list[_Word]]
    instructions: list[list[_Word]]
    recipe_flows: list[_Edge]
    state_changes: list[_StateChange]


class _Gap(UserError):
    """A download that is missing, or no longer what was annotated."""


class VisualRecipeFlowReader(Reader):
    def recognises(self, path: Path) -> bool:
        file = _annotation_file(path)
        return bool(file and starts_with_field(file, "word_id", "start_vertex"))

    def read(self, path: Path) -> Corpus:
        file, corpus = _annotation_file(path) or path, Corpus(path, [])
        if not isinstance(annotations := read_json(file), dict):
            raise UserError(f"{file}: should be a JSON object from each recipe's id to its annotation.")
        downloads = file.parent / "recipes"
        folders = {folder.name: folder for folder in downloads.iterdir()} if downloads.is_dir() else None
        for recipe_id, values in annotations.items():
            where = f"{file}, recipe {recipe_id}"
            annotation = validated(_Annotation, values, where)
            try:
                if folders is not None and recipe_id not in folders:
                    raise _Gap(f"{downloads / recipe_id}: no such folder. Download this recipe again.")
                corpus.recipes.append(_recipe(recipe_id, annotation, folders[recipe_id] if folders else None, where))
            except _Gap as gap:
                self.skip(corpus, recipe_id, gap)
        return corpus


def _annotation_file(path: Path) -> Path | None:
    if not path.is_dir():
        return path if path.suffix.lower() == ".json" else None
    return next(iter(visible_files(path, "annotations.json") + visible_files(path / "data", "annotations.json")), None)


def _recipe(recipe_id: str, annotation: _Annotation, folder: Path | None, where: str) -> Recipe:
    text = TaggedText()
    for section, name, lines in (
        ("ingredients", "ingredients.txt", annotation.ingredients),
        ("steps", "instructions.txt", annotation.instructions),
    ):
        for line, words in zip(_text(folder / name, lines) if folder else [""] * len(lines), lines, strict=True):
            text.new_line(section)
            for word in words:
                text.add_word(word.word_id, line[word.start_char : word.end_char], word.ne, where)
    for number, edge in enumerate(annotation.recipe_flows):
        text.add_edge(edge.start_vertex, edge.end_vertex, edge.label, f"{where}, recipe_flows[{number}]")
    title = read_text(folder / "title.txt").strip() if folder and (folder / "title.txt").is_file() else None
    video = str(folder / "video.mp4") if folder and (folder / "video.mp4").is_file() else None
    recipe = text.recipe(where, id=recipe_id, language="ja", title=title, video=video)

    of_action = defaultdict(list)
    for number, state in enumerate(annotation.state_changes):
        of_action[text.entity_at("-".join(map(str, state.word_id)), f"{where}, state_changes[{number}]")].append(state)
    with_changes(recipe, counts={action: len(states) for action, states in of_action.items()})
    if len(recipe.changes) != len(annotation.state_changes):
        raise UserError(f"{where}: a state change names a word that is no action. Mend its word_id.")
    for change in recipe.changes:
        state = of_action[change.entity or 0].pop(0)
        change.before, change.after = _picture(state.before, folder, where), _picture(state.after, folder, where)
    return recipe


def _text(path: Path, annotated: list[list[_Word]]) -> list[str]:
    """The file's lines, if they are as many and as long as those that were annotated."""
    if not path.is_file():
        raise _Gap(f"{path}: no such file. Download this recipe again.")
    rows = enumerate(unicodedata.normalize("NFC", read_text(path)).split("\n"), 1)
    lines = {number: line.rstrip() for number, line in rows if line.strip()}
    edited = "The recipe was edited after it was annotated."
    if len(lines) != len(annotated):
        raise _Gap(f"{path}: {len(lines)} lines, where the annotation has {len(annotated)}. {edited}")
    for (number, line), words in zip(lines.items(), annotated, strict=True):
        if len(line) != (length := max((word.end_char for word in words), default=0)):
            raise _Gap(f"{path}, line {number}: {len(line)} characters, where the annotation has {length}. {edited}")
    return list(lines.values())


def _picture(frame: int, folder: Path | None, where: str) -> Picture | None:
    if frame == _NO_FRAME:
        return None
    if frame < 1:
        raise UserError(f"{where}: there is no frame {frame}. Count from 1, and give {_NO_FRAME} for none.")
    if folder is None:
        return (frame - 1) / _FRAMES_A_SECOND
    if not (path := folder / "frames" / f"frame_{frame}.jpg").is_file():
        found = len(visible_files(path.parent, "frame_*.jpg"))
        raise _Gap(
            f"{path}: no such frame, among {found}. The video is shorter than the one annotated, or not sampled."
        )
    return str(path)
