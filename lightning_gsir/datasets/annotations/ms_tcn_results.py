"""MS-TCN's result files: one for each video, with a heading and then the label of every frame."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from lightning_gsir.console import note
from lightning_gsir.datasets.annotations.ms_tcn import BACKGROUND, USUAL_FPS
from lightning_gsir.datasets.join.by_id import without_suffix
from lightning_gsir.datasets.join.lengths import known_seconds
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import read_text
from lightning_gsir.schema import Recipe
from lightning_gsir.video.rows import rows_fit

_HEADING = "### frame level recognition"


def result_files(path: Path) -> list[Path]:
    """The file itself, or those in the folder. They are known by their heading, since they have no suffix."""
    files = [file for file in path.iterdir() if file.is_file()] if path.is_dir() else [path] * path.is_file()
    return sorted(file for file in files if not file.name.startswith(".") and _has_heading(file))


def read_results(files: Sequence[Path], references: Sequence[Recipe]) -> list[Recipe]:
    """The files store no rate. It is the layout's usual one if that fits, or else what the references' lengths show."""
    lengths, recipes, misfits = {recipe.id: known_seconds(recipe) for recipe in references}, [], []
    labels = {without_suffix(file.name, (".txt",)): _labels(file) for file in files}
    rates = sorted(len(own) / seconds for name, own in labels.items() if (seconds := lengths.get(name)))
    if len(labels) < len(files):
        raise UserError(f"{files[0].parent}: a video has a result file both with and without .txt. Keep one.")
    fps = rates[len(rates) // 2] if rates else USUAL_FPS
    fps = USUAL_FPS if abs(fps / USUAL_FPS - 1) < 0.02 else fps
    if fps != USUAL_FPS:
        note(f"{files[0].parent}: taking {fps:.4g} labels a second, by the lengths of the references.")
    for file, (name, own) in zip(files, labels.items(), strict=True):
        if (seconds := lengths.get(name)) and not rows_fit(len(own), fps, seconds):
            misfits.append(name)
        steps, first = [], 0
        for label, frames in groupby(own):
            start, first = first / fps, first + len(list(frames))
            steps += [{"label": label, "start": start, "end": first / fps}] * (label not in BACKGROUND)
        recipes.append(Recipe.parse({"id": name, "duration": len(own) / fps, "steps": steps}, str(file)))
    if misfits:
        raise UserError(
            f"{files[0].parent}: at {fps:.4g} labels a second, the results for {some(misfits)} are not as long as "
            "their references. Give a label for every frame."
        )
    return recipes


def _has_heading(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(64).decode("utf-8-sig", "ignore").lstrip().lower().startswith(_HEADING)


def _labels(file: Path) -> list[str]:
    if not (labels := read_text(file).lstrip().partition("\n")[2].split()):
        raise UserError(f"{file}: no labels follow its heading. Write them on the next line, parted by spaces.")
    return labels
