"""Opening a data set in whichever format it comes."""

from collections import Counter
from pathlib import Path

from lightning_gsir.console import note
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.errors import UserError, some
from lightning_gsir.garbage import without_collecting
from lightning_gsir.registry import READERS
from lightning_gsir.schema import Corpus

DEMO = "demo"


def open_corpus(
    path: str | Path,
    features: str | Path | None = None,
    durations: str | Path | None = None,
    skip_missing: bool = False,
) -> Corpus:
    """Read a file or folder, or with `"demo"` the demo kitchen. The format is recognised from the files."""
    if path == DEMO:
        from lightning_gsir.datasets.demo import demo_folder

        path = demo_folder()
    path = _existing(path)
    options = _existing(features) if features else None, _existing(durations) if durations else None, skip_missing
    # A plugin's reader comes first, since the built-in one for videos would claim any folder that holds some.
    for name in sorted(READERS, key=lambda name: name in READERS.built_in):
        reader: Reader = READERS[name](*options)
        if reader.recognises(path):
            with without_collecting():
                corpus = reader.read(path)
            corpus.format = name
            return _checked(corpus)
    raise UserError(f"{path}: not a data set in a known format. `lightning list` shows the readers.")


def _existing(path: str | Path) -> Path:
    if "://" in str(path):
        raise UserError(f"{path}: a URL is not read. Download the data and give its path.")
    if not (path := Path(path).expanduser()).exists():
        raise UserError(f"{path}: no such file or folder. Check the path.")
    return path.resolve()


def _checked(corpus: Corpus) -> Corpus:
    report_skipped(corpus.skipped)
    if not corpus.recipes:
        raise UserError(f"{corpus.path}: holds no recipes. Check the path.")
    if repeated := [name for name, count in Counter(recipe.id for recipe in corpus.recipes).items() if count > 1]:
        raise UserError(f"{corpus.path}: several recipes have the id {some(repeated)}. Make ids unique.")
    return corpus


def report_skipped(skipped: dict[str, str]) -> None:
    if skipped:
        note(f"Going on without {len(skipped)} of the recipes:")
        for recipe_id, problem in skipped.items():
            note(f"  {recipe_id}: {problem}")
