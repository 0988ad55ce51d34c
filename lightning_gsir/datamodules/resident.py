"""Features that stay on a GPU from one epoch to the next."""

from collections.abc import Callable, Hashable

import torch
from torch import Tensor


class Resident:
    """Keeps the first tensors that it is asked for on `device`, until they fill `room` bytes.

    Every epoch asks for each once, in a new order, so nothing is gained by replacing any.
    """

    def __init__(self, device: torch.device, room: float) -> None:
        self.device, self.room = device, room
        self._kept: dict[Hashable, Tensor] = {}

    def get(self, key: Hashable, read: Callable[[], Tensor]) -> Tensor:
        if (tensor := self._kept.get(key)) is None:
            tensor = read().to(self.device, non_blocking=True)
            if tensor.nbytes <= self.room:
                self._kept[key], self.room = tensor, self.room - tensor.nbytes
        return tensor
