"""Any timm model as an encoder, with the preprocessing that its weights were published with."""

from contextlib import nullcontext

import timm
import torch
from PIL import Image
from torch import Tensor

from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.nn.hub import fetching
from lightning_gsir.registry import ENCODERS


def with_default_weights(architecture: str) -> str | None:
    """The full name of the weights that timm picks for an architecture, or None if it has none."""
    config = timm.models.get_pretrained_cfg(architecture) if timm.is_model(architecture) else None
    return f"{architecture}.{config.tag}" if config and config.tag else None


def _check_name(name: str) -> None:
    if ":" in name or name in (known := timm.list_pretrained()):  # with a colon: hf-hub:OWNER/NAME or local-dir:PATH
        return
    hint = did_you_mean(name, [*ENCODERS, *known, *timm.list_models(pretrained=False)])
    hint = hint if hint.startswith("Did you mean") else f"Use {', '.join(ENCODERS)} or a name such as resnet50.a1_in1k."
    hint = f"If it is on the Hugging Face Hub, write hf-hub:{name}." if "/" in name else hint
    raise UserError(f"'{name}' is not an encoder that can be run here: no timm model or plugin has that name. {hint}")


class TimmEncoder(Encoder):
    """The pooled features before the classifier."""

    def __init__(self, name: str, pretrained: bool = True) -> None:
        _check_name(name)
        with fetching(name) if pretrained or ":" in name else nullcontext():
            model = timm.create_model(name, pretrained=pretrained, num_classes=0)
        self.network = model.eval().to(memory_format=torch.channels_last)  # the layout of convolution kernels
        self.width = model.head_hidden_size
        self._transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    def preprocess(self, image: Image.Image) -> Tensor:
        return self._transform(image)
