"""The base of every picture encoder."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    import torch
    from torch import Tensor, nn


class Encoder(ABC):
    """A picture in, a vector out. A subclass sets `width` and `network` in `__init__(self, pretrained=True)`."""

    name: str  # set by `load_encoder`
    width: int
    network: "nn.Module"  # preprocessed pixels (n, 3, height, width) to features (n, self.width)

    @abstractmethod
    def preprocess(self, image: Image.Image) -> "Tensor":
        """An RGB picture of any size to (3, height, width). Several threads call it at once."""

    def frozen(self, device: "torch.device") -> "nn.Module":
        """The network as extraction runs it. It will not be trained afterwards."""
        return self.network.eval().to(device)
