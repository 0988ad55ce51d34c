"""A moving average of the weights, which validation, checkpoints and the trained model use."""

from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch import Tensor


class WeightAverage(Callback):
    """At update `n` the decay is `min(decay, (1 + n) / (10 + n))`.

    Lightning's own callback copies the whole module, frozen weights too, reads its counter back from the device at
    every step, and leaves the raw weights in a checkpoint that is saved with `save_weights_only`.
    """

    def __init__(self, decay: float) -> None:
        self.decay = decay
        self.updates = 0
        self.weights: dict[str, Tensor] = {}  # the module's own
        self.others: list[Tensor] = []  # the averages; or the raw weights, while the module holds the averages
        self.applied = False

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        self.updates, self.weights, self.others, self.applied = 0, {}, [], False

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        named = module.named_parameters(remove_duplicate=False)
        self.weights = {name: weights for name, weights in named if weights.requires_grad}
        self.others = [start.detach().to(module.device, copy=True) for start in self.others or self._own]
        self._apply(False)

    @property
    def _own(self) -> list[Tensor]:
        return list(dict.fromkeys(self.weights.values()))  # tied weights have several names

    @torch.no_grad()
    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step > self.updates:  # not so while gradients accumulate
            decay = min(self.decay, (1 + self.updates) / (10 + self.updates))
            torch._foreach_lerp_(self.others, self._own, 1 - decay)
            self.updates = trainer.global_step

    @torch.no_grad()
    def _apply(self, wanted: bool) -> None:
        if self.weights and self.applied != wanted:
            self.applied = wanted
            for weights, other in zip(self._own, self.others, strict=True):
                held = weights.clone()
                weights.copy_(other)
                other.copy_(held)

    def on_validation_start(self, *_: Any) -> None:
        self._apply(True)

    def on_validation_end(self, *_: Any) -> None:
        self._apply(False)

    on_train_end = on_validation_start  # type: ignore[assignment]

    def averages(self) -> dict[str, Tensor]:
        """By name, those that the module does not hold at the moment."""
        of_weights = dict(zip(self._own, self.others, strict=False))
        return {} if self.applied else {name: of_weights[weights] for name, weights in self.weights.items()}

    def state_dict(self) -> dict[str, Any]:
        """The checkpoint's weights are the averages, so the raw ones go here."""
        raw = self.others if self.applied else [weights.detach() for weights in self._own]
        return {"updates": self.updates, "others": raw, "applied": True}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates, self.others, self.applied = state["updates"], state["others"], state["applied"]
