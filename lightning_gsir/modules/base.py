"""What every model shares. A subclass brings a network, `loss` and `predict`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self

import torch
from lightning.pytorch import Callback, LightningModule
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, clip_grad_value_

from lightning_gsir.callbacks.patience import Patience
from lightning_gsir.callbacks.scorer import Scorer
from lightning_gsir.callbacks.support import TrainerSupport
from lightning_gsir.callbacks.weight_average import WeightAverage
from lightning_gsir.datamodules.base import B, RecipeData
from lightning_gsir.datamodules.spec import Spec
from lightning_gsir.errors import UserError
from lightning_gsir.features.names import load_encoder
from lightning_gsir.modules.checkpoint import FORMAT_VERSION, SECTION, Checkpoint, upgrade
from lightning_gsir.modules.pretrained import keep_in_checkpoints, leave_out_pretrained, put_back_pretrained
from lightning_gsir.nn.chunks import encode_in_chunks
from lightning_gsir.nn.kernels import fast_kernels
from lightning_gsir.options import config_of
from lightning_gsir.registry import MODULES, TASKS
from lightning_gsir.version import __version__

Schedule = Literal["constant", "linear", "cosine"]
_OUR_CALLBACKS = TrainerSupport, Scorer, WeightAverage, Patience


class RecipeModule(LightningModule, ABC, Generic[B]):
    """Learns from batches of type `B`, and predicts something for each recipe. It is complete under any `Trainer`.

    Args:
        spec: Widths and vocabularies: `data.spec`.
        learning_rate: AdamW's learning rate, at its peak.
        weight_decay: AdamW's weight decay, on matrices only.
        warmup: The share of the updates over which the learning rate rises.
        schedule: How the learning rate goes on from its peak.
        average_decay: If set, validate and keep a moving average of the weights, with this decay.
        patience: If set, stop after this many validations without a better score.
        encoder_learning_rate: The learning rate of the picture encoder, under `data.finetune`.
        compiled: Take the fast path, if the model has one: batches of a few sizes, under `torch.compile`.
    """

    task: ClassVar[str]  # its registered name
    gains_from_bf16: ClassVar[bool] = True  # then the command line takes it where the hardware has it
    gains_from_cpu_kernels: ClassVar[bool] = False  # see `nn/kernels.py`; they cost a little on every other operation
    has_fast_path: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        MODULES.remember(cls)

    def __init__(
        self,
        spec: Spec,
        learning_rate: float = 1e-3,
        weight_decay: float = 0.01,
        warmup: float = 0.0,
        schedule: Schedule = "constant",
        average_decay: float | None = None,
        patience: int | None = None,
        encoder_learning_rate: float = 1e-5,
        compiled: bool = False,
    ) -> None:
        super().__init__()
        self.save_hyperparameters(ignore="spec", logger=False)
        self.spec, self.seed = spec, torch.initial_seed()
        self.data_config: dict[str, Any] = {}  # of the data that it was trained on
        self.learning_rate, self.encoder_learning_rate = learning_rate, encoder_learning_rate
        self.weight_decay, self.warmup, self.schedule, self.patience = weight_decay, warmup, schedule, patience
        self.scorer: Scorer = TASKS[self.task]().part("scorer")(self)
        self.average = WeightAverage(average_decay) if average_decay else None
        self.compiled, self.picture_encoder = compiled, None
        if spec.finetune:
            # It stays in evaluation mode, since batch statistics would differ with the number of devices.
            self.picture_encoder = load_encoder(str(spec.encoder), spec.pretrained).network
            self.picture_encoder.eval().requires_grad_(True)

    # What a model defines

    @abstractmethod
    def predict(self, batch: B) -> Sequence[Any]:
        """A prediction for each recipe of the batch, on the CPU."""

    def loss(self, batch: B) -> Tensor:
        """A mean over the batch's `loss_terms`. A model without trainable weights needs none."""
        raise NotImplementedError

    def loss_terms(self, batch: B) -> int:
        """What `loss` divides by. It weighs a process's share of a batch, and a batch in `val/loss`."""
        return len(batch.recipes)

    def calibrate(self, data: Any) -> None:
        """Measure the training data before the first batch, into buffers."""

    def learning_rate_of(self, name: str) -> float:
        """The peak learning rate of the parameter with this name."""
        return self.encoder_learning_rate if name.startswith("picture_encoder.") else self.learning_rate

    @property
    def monitor(self) -> str:
        """The logged score that chooses the epoch, such as `val/r1`. Higher is better."""
        return f"val/{TASKS[self.task].main}"

    # Steps

    @property
    def learns(self) -> bool:
        return any(weights.requires_grad for weights in self.parameters())

    @property
    def takes_fast_path(self) -> bool:
        """Not in fine-tuning, where the encoder takes nearly all of the time."""
        return self.compiled and self.has_fast_path and not self.spec.finetune

    def prefers_bf16(self, device: torch.device) -> bool:
        """Whether bf16 is the faster precision for this model there, if the hardware has it."""
        return self.gains_from_bf16

    def _kernels(self) -> AbstractContextManager[None]:
        return fast_kernels(self.device, self.gains_from_cpu_kernels and not self.takes_fast_path)

    def picture_features(self, pictures: Tensor) -> Tensor:
        """Under `data.finetune` the data module gives pixels, which this turns into features."""
        if self.picture_encoder is None:
            return pictures
        return encode_in_chunks(self.picture_encoder.eval(), pictures, self.gains_from_cpu_kernels)

    def encode_pictures(self, batch: Any) -> B:
        return batch if self.picture_encoder is None else replace(batch, pictures=self.picture_features(batch.pictures))

    def batch_loss(self, batch: B) -> Tensor:
        with self._kernels():
            return self.loss(self.encode_pictures(batch))

    def training_step(self, batch: B) -> Tensor:
        loss = self.batch_loss(batch)
        if self.trainer.world_size > 1:  # DDP takes the plain mean of the processes' gradients
            terms = torch.tensor(self.loss_terms(batch) * (not batch.is_stand_in), device=self.device)
            loss = loss * terms / self.trainer.strategy.reduce(terms.float(), reduce_op="mean")
        self.log("train/loss", loss, on_step=False, on_epoch=True, batch_size=1, sync_dist=True)
        return loss

    def predict_step(self, batch: B) -> Any:
        # In inference mode, autocast would convert the weights again for every token.
        with torch.inference_mode(False), torch.no_grad(), self._kernels():
            return list(self.predict(self.encode_pictures(batch)))

    validation_step = test_step = predict_step

    # Training

    def on_train_epoch_start(self) -> None:
        keep_in_checkpoints(weights for weights in self.parameters() if weights.requires_grad)  # even if frozen later

    def configure_callbacks(self) -> list[Callback]:
        trainer: Any = self.trainer  # it keeps the callbacks of any model that it ran before
        trainer.callbacks = [c for c in trainer.callbacks if not isinstance(c, _OUR_CALLBACKS)]
        callbacks: list[Callback] = [TrainerSupport(), self.scorer, *filter(None, [self.average])]
        if self.patience is not None and not trainer.early_stopping_callbacks:
            callbacks.append(Patience(self.monitor, self.patience))
        return callbacks

    def make_optimizer(self) -> torch.optim.Optimizer:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, weights in self.named_parameters():
            if weights.requires_grad:
                settings = self.learning_rate_of(name), self.weight_decay if weights.ndim > 1 else 0.0
                groups.setdefault(settings, []).append(weights)
        if not groups:
            raise UserError(f"{type(self).__name__} has nothing to train. Call `trainer.test` alone, or our `fit`.")
        return torch.optim.AdamW(
            [{"params": params, "lr": rate, "weight_decay": decay} for (rate, decay), params in groups.items()],
            fused=self.trainer.precision != "16-mixed",  # fused, it would unscale gradients only after clipping
        )

    def configure_optimizers(self) -> Any:
        optimizer, updates = self.make_optimizer(), self.trainer.estimated_stepping_batches
        if not 0 <= updates < math.inf and (self.warmup or self.schedule != "constant"):
            raise UserError("The learning rate's schedule needs an end. Set the trainer's max_epochs or max_steps.")
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda update: self._rate_factor(update, updates))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Lightning's own refuses a fused optimiser under any mixed precision, though bf16 scales no gradients."""
        if gradient_clip_val:
            clip = clip_grad_value_ if gradient_clip_algorithm == "value" else clip_grad_norm_
            clip(self.parameters(), gradient_clip_val)

    def _rate_factor(self, update: int, updates: float) -> float:
        rising = self.warmup * updates if self.warmup else 0
        if update + 1 < rising:
            return (update + 1) / rising
        done = min(1.0, max(0.0, update - rising) / max(1.0, updates - rising))
        return {"constant": 1.0, "linear": 1 - done, "cosine": (1 + math.cos(math.pi * done)) / 2}[self.schedule]

    # Checkpoints

    def config(self) -> dict[str, Any]:
        """All that shapes its predictions, in the form of a config file."""
        trainer = {"precision": self.trainer.precision} if self._trainer else {}
        model, data = config_of(self, MODULES), self.data_config or {"init_args": {}}
        return {"seed_everything": self.seed, "trainer": trainer, "model": model, "data": data}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"].update(self.average.averages() if self.average else {})
        config, left_out = self.config(), leave_out_pretrained(self, checkpoint["state_dict"])
        config["model"]["init_args"].pop("compiled", None)  # whoever opens it need not wait for a compiler
        spec = self.spec.state() | {"pretrained": bool(left_out)}
        checkpoint["hyper_parameters"] = config["model"]["init_args"] | {"spec": spec}
        checkpoint[SECTION] = {"format": FORMAT_VERSION, "release": __version__, "config": config, "left_out": left_out}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        upgrade(checkpoint)
        stored, section, own = checkpoint["hyper_parameters"]["spec"], checkpoint[SECTION], self.spec.state()
        if any(stored[name] != own.get(name) for name in stored.keys() - {"pretrained", "sources", "languages"}):
            raise UserError(
                "The checkpoint was trained on other data than this, or the data has changed since. "
                "To test it, use `load_from_checkpoint`. To train on, start a new run with --init_from."
            )
        put_back_pretrained(self, checkpoint["state_dict"], section["left_out"])
        self.seed, self.data_config = section["config"]["seed_everything"], section["config"]["data"]

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls,
        checkpoint_path: str | Path,
        map_location: str | torch.device | None = None,
        strict: bool = True,
        weights_only: bool = True,
        **options: Any,
    ) -> Self:
        """The model of a checkpoint or a run folder, by default on the CPU. `options` replace the stored ones."""
        return Checkpoint.read(checkpoint_path, weights_only).restore(cls, strict, **options).to(map_location or "cpu")

    @classmethod
    def init_from(cls, run: str | Path, data: RecipeData[Any], **options: Any) -> Self:
        """A model for `data` that starts from a run's weights. New words join its vocabularies, with fresh weights."""
        checkpoint = Checkpoint.read(run)
        start = checkpoint.restore(cls, **options)
        model = cls(spec=data.spec_from(start.spec), **start.config()["model"]["init_args"])
        fresh = model.state_dict()
        for name, weights in start.state_dict().items():
            fresh[name][tuple(slice(size) for size in weights.shape)] = weights
        keep_in_checkpoints(weights for name, weights in model.named_parameters() if name in checkpoint.weights)
        return model
