"""Opening a data set in whichever format it comes."""

from collections import Counter
from dataclasses import fields
from pathlib import Path
from typing import Any

from lightning_gsir.console import note
from lightning_gsir.datasets.public.catalog import data_set_folder, is_data_set_name
from lightning_gsir.datasets.speech.join import NO_SPEECH, join_speech
from lightning_gsir.errors import UserError, some
from lightning_gsir.registry import READERS
from lightning_gsir.schema import Corpus

DEMO = "demo"


def open_corpus(
    path: str | Path,
    features: str | Path | None = None,
    durations: str | Path | None = None,
    skip_missing: bool = False,
    speech: str | Path | None = None,
    **options: Any,
) -> Corpus:
    """Read a file or folder, or with `"demo"` the demo kitchen. The format is recognised from the files.

    The other arguments are options of the format's reader. One that it does not have is refused.
    """
    if path == DEMO:
        from lightning_gsir.datasets.demo import demo_folder

        path = demo_folder()
    path = _existing(path)
    options |= {name: _existing(file) for name, file in (("features", features), ("durations", durations)) if file}
    # A plugin's reader comes first, since the built-in one for videos would claim any folder that holds some.
    for name in sorted(READERS, key=lambda name: name in READERS.built_in):
        known = {field.name for field in fields(READERS[name])}
        reader = READERS[name](skip_missing=skip_missing, **{key: options[key] for key in options.keys() & known})
        if reader.recognises(path):
            if unknown := sorted(options.keys() - known):
                raise UserError(f"{path} is in the format '{name}', which has no option '{unknown[0]}'. Leave it out.")
            corpus = reader.read(path)
            corpus.format = name
            if speech:
                join_speech(corpus, None if speech == NO_SPEECH else _existing(speech))
            return _checked(corpus)
    raise UserError(f"{path}: not a data set in a known format. `lightning list` shows the readers.")


def _existing(path: str | Path) -> Path:
    if not str(path).strip():
        raise UserError("The data's path is empty. Name a file or folder, or `demo`.")
    if is_data_set_name(path):
        return data_set_folder(str(path))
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
