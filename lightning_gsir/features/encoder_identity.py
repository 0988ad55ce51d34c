"""What an encoder's cached features depend on, beside its name."""

import inspect
from pathlib import Path

from lightning_gsir.files import visible_files
from lightning_gsir.identity import content_identity, digest
from lightning_gsir.registry import ENCODERS

LOCAL_WEIGHTS = "local-dir:"


def defining_files(name: str) -> list[Path]:
    """What can change under one name: local weights, or the file that defines a plugin's encoder."""
    files = []
    if name.startswith(LOCAL_WEIGHTS):
        files = visible_files(Path(name.removeprefix(LOCAL_WEIGHTS)))
    elif name not in ENCODERS.built_in and name in list(ENCODERS):
        files = [Path(inspect.getfile(ENCODERS[name].preprocess))]
    return [file for file in files if file.is_file()]


def encoder_identity(name: str, cache: Path | None = None) -> str:
    """Changes with the content of the encoder's files, but not with their place."""
    contents = {file.name: content_identity(file, cache) for file in defining_files(name)}
    return digest(contents) if name.startswith(LOCAL_WEIGHTS) else digest(name, *contents.values())
