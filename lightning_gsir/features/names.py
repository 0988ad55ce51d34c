"""Encoders by name."""

import inspect
from pathlib import Path

from lightning_gsir.features.encoder import Encoder
from lightning_gsir.files import visible_files
from lightning_gsir.identity import content_identity, digest
from lightning_gsir.registry import ENCODERS

TIMM = "timm/"
LOCAL_WEIGHTS = "local-dir:"


def canonical_name(name: str) -> str:
    """One spelling for each encoder: `resnet18` and `resnet18.a1_in1k` are both `timm/resnet18.a1_in1k`."""
    bare = name.removeprefix(TIMM)
    if name.startswith(LOCAL_WEIGHTS):
        return LOCAL_WEIGHTS + str(Path(name.removeprefix(LOCAL_WEIGHTS)).resolve())
    if "/" in bare or name in ENCODERS.built_in or name in list(ENCODERS):
        return name
    if "." in bare:
        return TIMM + bare
    from lightning_gsir.features.timm_encoder import with_default_weights

    return TIMM + full if (full := with_default_weights(bare)) else name


def can_run(name: str) -> bool:
    """False for a canonical name that only says where stored features came from."""
    return name.startswith((TIMM, LOCAL_WEIGHTS, "hf-hub:")) or name in list(ENCODERS)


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


def load_encoder(name: str, pretrained: bool = True) -> Encoder:
    """A registered encoder, or else the timm model of that name."""
    name = canonical_name(name)
    if name in list(ENCODERS):
        encoder = ENCODERS[name](pretrained=pretrained)
    else:
        from lightning_gsir.features.timm_encoder import TimmEncoder

        encoder = TimmEncoder(name.removeprefix(TIMM), pretrained)
    encoder.name = name
    return encoder
