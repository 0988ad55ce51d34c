"""Encoders by name."""

import re
from pathlib import Path

from lightning_gsir.features.encoder import Encoder
from lightning_gsir.features.encoder_identity import LOCAL_WEIGHTS
from lightning_gsir.files import read_json
from lightning_gsir.registry import ENCODERS

TIMM, HUB = "timm/", "hf-hub:"
# Other names of the form OWNER/NAME may only say where stored features came from, so they need `hf-hub:` to be run.
_WELL_KNOWN = re.compile(r"(google/siglip|openai/clip-|laion/CLIP-|facebook/metaclip)[\w.-]*")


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
    return name.startswith((TIMM, LOCAL_WEIGHTS, HUB)) or name in list(ENCODERS) or _is_for_transformers(name)


def reads_text(name: str) -> bool:
    """Whether the encoder of this canonical name has a text side. No weights are loaded."""
    return hasattr(ENCODERS[name], "encode_text") if name in list(ENCODERS) else _is_for_transformers(name)


def _is_for_transformers(name: str) -> bool:
    """A folder or repository says by its `config.json` whether it is for transformers or for timm."""
    if name.startswith(LOCAL_WEIGHTS):
        config = Path(name.removeprefix(LOCAL_WEIGHTS), "config.json")
    elif name.startswith(HUB) and "@" not in name:  # with a revision, it is in timm's spelling
        from huggingface_hub import hf_hub_download

        from lightning_gsir.nn.hub import fetching

        with fetching(name):
            config = Path(hf_hub_download(name.removeprefix(HUB), "config.json"))
    else:
        return bool(_WELL_KNOWN.fullmatch(name))
    return config.is_file() and "architecture" not in read_json(config)


def load_encoder(name: str, pretrained: bool = True) -> Encoder:
    """A registered encoder, or else the model of that name from transformers or timm."""
    name = canonical_name(name)
    if name in list(ENCODERS):
        encoder = ENCODERS[name](pretrained=pretrained)
    elif _is_for_transformers(name):
        from lightning_gsir.features.two_towers import TwoTowerEncoder

        encoder = TwoTowerEncoder(name.removeprefix(LOCAL_WEIGHTS).removeprefix(HUB), pretrained)
    else:
        from lightning_gsir.features.timm_encoder import TimmEncoder

        encoder = TimmEncoder(name.removeprefix(TIMM), pretrained)
    encoder.name = name
    return encoder
