"""One short run of a config: its first loss and gradient, some training, and a test."""

from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor, nn

from lightning_gsir.doctor.rows import Variant
from lightning_gsir.options import options_of
from lightning_gsir.registry import DATA_MODULES, MODULES
from lightning_gsir.training.configs import Config, read_config
from lightning_gsir.training.lightning_cli import Setup

# A config's options are lowered to these. A head stays 64 wide, so a GPU takes the kernels that it takes at full size.
_AT_MOST = {"width": 128, "heads": 2, "layers": 1, "frozen_layers": 0, "members": 1, "scorers": 1}
_AT_MOST |= {"stages": 2, "samples": 8}
_LEAST_LEARNING_RATE = 2e-3
_UPDATES, _FEWEST_UPDATES, _TRAINING_SECONDS = 40, 4, 10  # the reference trains for so many, unless that takes too long
_LOSS_SCALE = 128  # for 16-mixed; from torch's 65,536, a short run would skip many of its updates as overflows


@dataclass
class Training:
    first_loss: float
    gradient: Tensor  # of the first loss, for all weights in a row
    last_loss: float  # of the same batch
    update_seconds: list[float]
    weights: dict[str, Tensor]


@dataclass
class Trial:
    score_name: str
    score: float
    training: Training | None  # None for a model that does not learn


def run_trial(name: str, variant: Variant, kitchen: Path, scratch: Path, reference: Trial | None) -> Trial:
    """Given a `reference`, it trains for as many updates as that did, and is tested with that one's weights."""
    config, overlays = read_config(name), [read_config("fast")] if variant.fast else []
    setup = Setup([config, *overlays, _shrunk(config, kitchen, scratch)], [])
    data = setup.datamodule
    model = setup.classes["model"](spec=data.spec, **setup.model_options)
    followed, training = reference and reference.training, None
    if model.learns:
        probe = _Probe(with_dropout=not variant.fast)
        length: dict[str, Any] = {"max_steps": len(followed.update_seconds)} if followed else {}
        length = length or {"max_steps": _UPDATES, "min_steps": _FEWEST_UPDATES}
        _trainer(
            variant,
            scratch,
            callbacks=[probe],
            gradient_clip_val=setup.config.trainer.gradient_clip_val,
            max_time=None if followed else {"seconds": _TRAINING_SECONDS},
            **length,
        ).fit(model, datamodule=data)
        training = probe.training
        model.load_state_dict((followed or training).weights)
    scorer, score = model.scorer, model.scorer.score
    scorer.score = lambda evaluation, quick: score(evaluation, True)  # the main score is enough
    _trainer(variant, scratch, limit_test_batches=1).test(model, datamodule=data, verbose=False)
    main = model.monitor.removeprefix("val/")
    return Trial(main, float(scorer.evaluations["test"].scores.values[main]), training)


def _shrunk(config: Config, kitchen: Path, scratch: Path) -> Config:
    parameters = signature(MODULES[config["model"]["class_path"]]).parameters.values()
    own = {p.name: p.default for p in parameters if p.default is not p.empty} | config["model"].get("init_args", {})
    model: dict[str, Any] = {name: min(own[name], most) for name, most in _AT_MOST.items() if own.get(name)}
    if "learning_rate" in own:
        model |= {"learning_rate": max(own["learning_rate"], _LEAST_LEARNING_RATE), "warmup": 0, "schedule": "constant"}
    model |= {"patience": None} if "patience" in own else {}
    # A cache of its own makes each trial run the encoder, where it needs one.
    data = {"path": str(kitchen), "holdout": 0, "cache": str(scratch)}
    known = options_of(DATA_MODULES[config["data"]["class_path"]])
    return {"model": {"init_args": model}, "data": {"init_args": {n: v for n, v in data.items() if n in known}}}


def _trainer(variant: Variant, scratch: Path, **options: Any) -> Trainer:
    plugins: list[Any] = [LightningEnvironment()]  # one process, even within a cluster's job
    if variant.precision == "16-mixed":
        scaler = torch.amp.GradScaler(variant.device, init_scale=_LOSS_SCALE)
        plugins.append(MixedPrecision("16-mixed", variant.device, scaler))
    else:
        options["precision"] = variant.precision
    quiet = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return Trainer(
        accelerator=variant.device,
        devices=1,
        plugins=plugins,
        default_root_dir=scratch,
        max_epochs=-1,
        limit_val_batches=0,
        **{**quiet, **options},
    )


class _Probe(Callback):
    """Measures the first batch before and after training, without dropout, since each device draws its own.

    The fast path trains without it too, or it would be compiled twice.
    """

    training: Training

    def __init__(self, with_dropout: bool) -> None:
        self.with_dropout, self.update_seconds = with_dropout, list[float]()

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, *_: Any) -> None:
        if not self.update_seconds:
            self.batch = batch
            self.first_loss, self.gradient = self._measure(trainer, module)
        self.started = perf_counter()

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:
        next(module.parameters()).sum().item()  # waits for the device
        self.update_seconds.append(perf_counter() - self.started)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        weights = {name: own.to("cpu", copy=True) for name, own in module.state_dict().items()}
        last_loss = self._measure(trainer, module)[0]
        self.training = Training(self.first_loss, self.gradient, last_loss, self.update_seconds, weights)

    def _measure(self, trainer: Trainer, module: Any) -> tuple[float, Tensor]:
        modes = {part: part.training for part in module.modules()}
        for part in modes:
            part.training = isinstance(part, nn.RNNBase)  # cuDNN gives their gradient only in training mode
        torch.manual_seed(0)
        module.zero_grad()
        with trainer.precision_plugin.train_step_context():
            loss = module.batch_loss(self.batch)
        (loss * _LOSS_SCALE).backward()
        learning = [weights for weights in module.parameters() if weights.requires_grad]
        gradient = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad).flatten() for w in learning])
        module.zero_grad()
        for part, mode in modes.items() if self.with_dropout else ():
            part.training = mode
        return loss.item(), gradient.float().cpu() / _LOSS_SCALE


def compared(trial: Trial, reference: Trial) -> dict[str, Any]:
    """The figures of a row."""
    figures = {"score_name": trial.score_name, "score": trial.score, "reference_score": reference.score}
    if not ((own := trial.training) and (right := reference.training)):
        return figures
    fall = right.first_loss - right.last_loss
    return figures | {
        "loss_error": abs(own.first_loss / right.first_loss - 1),
        "gradient_error": float((own.gradient - right.gradient).norm() / right.gradient.norm()),
        "learnt": (own.first_loss - own.last_loss) / fall if fall > 0 else 0.0,
        "update_milliseconds": 1000 * median(own.update_seconds),
    }
