"""SigLIP (Zhai et al. 2023) and SigLIP 2 (Tschannen et al. 2025): pictures and text, compared by their cosine."""

from functools import cached_property

from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.transforms.functional import to_tensor

from lightning_gsir.features.two_towers import TwoTowerEncoder
from lightning_gsir.nn.hub import from_hub

MODEL = "google/siglip-base-patch16-224"
_SIDE = 224


class _PictureTower(nn.Module):
    def __init__(self, pretrained: bool) -> None:
        from transformers import SiglipVisionConfig, SiglipVisionModel

        super().__init__()
        self.tower = from_hub("SiglipVisionModel", MODEL) if pretrained else SiglipVisionModel(SiglipVisionConfig())

    def forward(self, pixels: Tensor) -> Tensor:
        return normalize(self.tower(pixel_values=pixels).pooler_output.float(), dim=-1)


class SiglipEncoder(TwoTowerEncoder):
    """SigLIP. Its picture side is spelt out, so that a fine-tuned checkpoint opens with no download."""

    name, width, multilingual = "siglip", 768, False

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__(MODEL, pretrained)

    @cached_property
    def network(self) -> nn.Module:  # type: ignore[override]
        return _PictureTower(self._pretrained).eval()

    def preprocess(self, image: Image.Image) -> Tensor:
        return to_tensor(image.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)) * 2 - 1

    _processor = None


class Siglip2Encoder(TwoTowerEncoder):
    """SigLIP 2, which reads many languages."""

    name, width, multilingual = "siglip2", 768, True

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__("google/siglip2-base-patch16-224", pretrained)
