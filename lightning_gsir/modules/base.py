"""What every model shares. A subclass brings a network, `loss` and `predict`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Generic, Literal

import torch
from lightning.pytorch import Callback, LightningModule
from lightning.pytorch.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from lightning_gsir.callbacks.scorer import P, Scorer
from lightning_gsir.callbacks.weight_average import WeightAverage
from lightning_gsir.datamodules.base import B, Spec
from lightning_gsir.features.encoder import load_encoder
from lightning_gsir.nn.devices import tune_for_changing_shapes
from lightning_gsir.nn.restoring import wants_pretrained_weights


class RecipeModule(LightningModule, ABC, Generic[B, P]):
    """Learns from batches of type `B`, and predicts a `P` for each recipe.

    Args:
        spec: Widths and vocabularies. They come from the training data, or from the checkpoint.
        learning_rate: AdamW's, at its peak.
        weight_decay: AdamW's, on matrices only.
        warmup: The share of the updates over which the learning rate rises.
        schedule: How the learning rate goes on from its peak.
        average_decay: If set, score and keep a moving average of the weights with this decay.
        patience: If set, stop after this many validations without a better score.
        encoder_learning_rate: For the picture encoder, under `data.finetune`.
    """

    data_module: ClassVar[str]  # the registered name of the data module whose batches it takes
    gains_from_bf16: ClassVar[bool] = True  # then it is the default precision where the hardware has it

    def __init__(
        self,
        spec: Spec,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.01,
        warmup: float = 0.0,
        schedule: Literal["constant", "linear", "cosine"] = "constant",
        average_decay: float | None = None,
        patience: int | None = None,
        encoder_learning_rate: float = 1e-5,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        tune_for_changing_shapes()
        self.spec, self.seed = spec, torch.initial_seed()
        self.learning_rate, self.weight_decay, self.warmup, self.schedule = (
            learning_rate,
            weight_decay,
            warmup,
            schedule,
        )
        self.patience, self.encoder_learning_rate = patience, encoder_learning_rate
        self.average = WeightAverage(average_decay) if average_decay else None
        self.scorer = self.make_scorer()
        self.picture_encoder = None
        if spec.get("finetune"):
            # It stays in evaluation mode, since batch statistics would differ with the number of devices.
            self.picture_encoder = load_encoder(spec["encoder"], wants_pretrained_weights()).network
            self.picture_encoder.eval().requires_grad_(True)

    @abstractmethod
    def make_scorer(self) -> Scorer[P]: ...

    @abstractmethod
    def predict(self, batch: B) -> Sequence[P]:
        """A prediction for each recipe of the batch, on the CPU."""

    def loss(self, batch: B) -> Tensor:
        """The mean over the batch's loss terms. A model without trainable weights needs none."""
        raise NotImplementedError

    def learning_rate_of(self, name: str) -> float:
        """The peak learning rate of the parameter with this name."""
        return self.encoder_learning_rate if name.startswith("picture_encoder.") else self.learning_rate

    def picture_features(self, pictures: Tensor) -> Tensor:
        """Under `data.finetune` the data module gives pixels, which this turns into features."""
        return pictures if self.picture_encoder is None else self.picture_encoder.eval()(pictures).float()

    def encode_pictures(self, batch: Any) -> B:
        return batch if self.picture_encoder is None else replace(batch, pictures=self.picture_features(batch.pictures))

    def training_step(self, batch: B) -> Tensor:
        loss = self.loss(self.encode_pictures(batch)) * batch.weight
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def predict_step(self, batch: B) -> Any:
        return self.predict(self.encode_pictures(batch))

    validation_step = test_step = predict_step

    def configure_callbacks(self) -> list[Callback]:
        return [self.scorer, self.average] if self.average else [self.scorer]

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, weights in self.named_parameters():
            if weights.requires_grad:
                settings = self.learning_rate_of(name), self.weight_decay if weights.ndim > 1 else 0.0
                groups.setdefault(settings, []).append(weights)
        optimizer = torch.optim.AdamW(
            [{"params": params, "lr": rate, "weight_decay": decay} for (rate, decay), params in groups.items()],
            fused=self.trainer.precision != "16-mixed",  # fused, it would unscale gradients only after clipping
        )
        updates = self.trainer.estimated_stepping_batches
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda update: self._rate_factor(update, updates))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Lightning's own refuses a fused optimiser under any mixed precision, though bf16 scales no gradients."""
        if gradient_clip_val:
            clip = clip_grad_value_ if gradient_clip_algorithm == "value" else clip_grad_norm_
            clip(self.parameters(), gradient_clip_val, foreach=True)

    def _rate_factor(self, update: int, updates: float) -> float:
        rising = self.warmup * updates if self.warmup else 0
        if update + 1 < rising:
            return (update + 1) / rising
        done = min(1.0, max(0.0, update - rising) / max(1.0, updates - rising))
        return {"constant": 1.0, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}[self.schedule]
