"""What our models need of any trainer. Each model brings this callback along, so that no trainer needs a flag."""

import math
import random
from collections.abc import Set
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy

from lightning_gsir.callbacks.checkpoints import BestCheckpoint
from lightning_gsir.datamodules.loading import RecipeDataset
from lightning_gsir.errors import UserError
from lightning_gsir.nn.together import part_at_exit


def dataset_of(loaders: Any) -> RecipeDataset:
    """Found through the `collate_fn`, since a user's loader may hold a subset."""
    loader = loaders[0] if isinstance(loaders, list | tuple) and len(loaders) == 1 else loaders
    if not isinstance(dataset := getattr(getattr(loader, "collate_fn", None), "__self__", None), RecipeDataset):
        raise UserError(
            "Pass a data module, or one loader for each split: one of the data module's, "
            "or your own with `collate_fn=data.dataset(split).collate`."
        )
    return dataset


def from_all_processes(trainer: Trainer, own: dict[int, Any]) -> dict[int, Any]:
    parts: list[Any] = [own] * trainer.world_size
    if trainer.world_size > 1:
        torch.distributed.all_gather_object(parts, own)
    return {key: value for part in parts for key, value in part.items()}


def _require_validation(trainer: Trainer, data: Any) -> None:
    """With nothing to validate on, Lightning only warns, and the whole training ends with no checkpoint."""
    users = [saver for saver in trainer.checkpoint_callbacks if not isinstance(saver, BestCheckpoint)]
    monitors = [str(getattr(saver, "monitor", "")) for saver in users]
    own_loader = not trainer.fit_loop.epoch_loop.val_loop._data_source.is_module()
    if (waiting := [name for name in monitors if name.startswith("val/")]) and not (own_loader or data.splits["val"]):
        raise UserError(
            f"A checkpoint is to be chosen by {waiting[0]}, but {data.corpus.path} has no validation split. "
            "Hold training recipes aside for it, as with the data module's `holdout=0.1`."
        )


class TrainerSupport(Callback):
    """Joins the model to its data, makes each epoch repeatable, validates the last weights, and stops on a NaN."""

    _passed_as_loaders: Set[Any] = frozenset()  # data modules that Lightning knows nothing of

    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        if not isinstance(trainer.strategy, SingleDeviceStrategy | DDPStrategy) or "deepspeed" in str(trainer.strategy):
            raise UserError(f"{type(trainer.strategy).__name__} is not supported. Use one device, or a DDP strategy.")
        if trainer.precision not in ("32-true", "bf16-mixed", "16-mixed"):
            raise UserError(f"The precision {trainer.precision} is not supported. Use 32-true, bf16-mixed or 16-mixed.")
        if trainer.world_size != (devices := trainer.num_devices * trainer.num_nodes):
            raise UserError(
                f"The trainer has {devices} device(s), but {trainer.world_size} process(es) were started. "
                "Start one for each device, as with srun's --ntasks-per-node."
            )
        if isinstance(trainer.strategy, DDPStrategy):  # a share of a batch need not reach every weight
            trainer.strategy._ddp_kwargs["find_unused_parameters"] = True
            part_at_exit()
        loops = [getattr(trainer, stage + "_loop"), *[trainer.fit_loop.epoch_loop.val_loop] * (stage == "fit")]
        sources = [loop._data_source for loop in loops if loop._data_source.is_defined()]
        self.data: list[Any] = [s.instance if s.is_module() else dataset_of(s.instance).data for s in sources]
        self._passed_as_loaders = {data for data in self.data if data is not trainer.datamodule}  # type: ignore[attr-defined]
        for data in sorted(self._passed_as_loaders, key=self.data.index):
            data.trainer = trainer
            data.setup(stage if data is self.data[0] else "validate")
        module.seed = trainer.strategy.broadcast(module.seed)  # all processes must shuffle alike
        if self.data and (stage == "fit" or not module.data_config):
            module.data_config, self.data[0].seed = self.data[0].config(), module.seed

    def teardown(self, trainer: Trainer, module: Any, stage: str) -> None:
        for data in self._passed_as_loaders:
            data.teardown(stage)

    def on_exception(self, trainer: Trainer, module: Any, exception: BaseException) -> None:
        self.teardown(trainer, module, "")

    def on_load_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        """Lightning starts the loader's workers before it restores the epoch."""
        self.data[0].seed, self.data[0].epoch = module.seed, checkpoint["epoch"] + 1

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        _require_validation(trainer, self.data[0])
        module.calibrate(self.data[0])
        for logger in trainer.loggers:
            logger.log_hyperparams(module.config())

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self._schedule = trainer.check_val_every_n_epoch, trainer.val_check_batch

    def on_train_epoch_start(self, trainer: Trainer, module: Any) -> None:
        """Randomness that depends on the epoch alone lets a resumed run repeat an unbroken one exactly."""
        self.data[0].epoch = trainer.current_epoch
        seed = random.Random(f"{module.seed} {trainer.current_epoch} {trainer.global_rank}").getrandbits(32)
        for seed_with in (random.seed, np.random.seed, torch.manual_seed):
            seed_with(seed)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        """Lightning validates on its schedule only, so the last weights might never be chosen."""
        last_batch = trainer.is_last_batch and trainer.current_epoch + 1 == trainer.max_epochs
        stopping = trainer.should_stop and trainer.fit_loop._can_stop_early
        if last_batch or stopping or trainer.global_step == trainer.max_steps:
            trainer.check_val_every_n_epoch = trainer.val_check_batch = 1

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        trainer.check_val_every_n_epoch, trainer.val_check_batch = self._schedule

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        total = sum(weights.detach().sum() for weights in module.parameters() if weights.requires_grad)
        if not math.isfinite(total + trainer.callback_metrics.get("train/loss", 0)):
            raise UserError(
                f"The loss became NaN or infinite in epoch {trainer.current_epoch}. "
                "Lower --model.learning_rate, or try --trainer.precision 32-true."
            )

    on_validation_start = on_train_epoch_end  # type: ignore[assignment]
