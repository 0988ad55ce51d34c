"""What we store in a checkpoint, and the one way to restore a model from it. Opening a stranger's runs no code."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from lightning.pytorch.plugins import TorchCheckpointIO

from lightning_gsir.datasets.open import OPENING_OPTIONS
from lightning_gsir.errors import UserError, some
from lightning_gsir.registry import MODULES, TASKS
from lightning_gsir.runs.folder import Run

FORMAT_VERSION = 2
SECTION = "lightning_gsir"  # beside Lightning's own: `format`, `release`, `config`, and the weights that are `left_out`
_OF_THE_MACHINE = ("cache", "num_workers")
_OF_THE_DATA_SET = (*OPENING_OPTIONS, "fold")


@dataclass
class Checkpoint:
    path: str | Path
    saved: dict[str, Any]

    @classmethod
    def read(cls, path: str | Path, weights_only: bool = True) -> Self:
        """From a run folder, a `.ckpt` file, or the address of one."""
        if "://" not in str(path) and not Path(path).is_file():
            path = Run.existing(path).checkpoint()
        try:
            saved = TorchCheckpointIO().load_checkpoint(path, weights_only=weights_only)
            was_format_1 = saved[SECTION]["format"] == 1
            upgrade(saved)
        except UserError as error:
            raise UserError(f"{path}: {error}") from None
        except Exception:  # torch raises many types, and its message advises loading unsafely
            raise UserError(
                f"{path}: not a checkpoint of lightning-gsir. It is damaged, or holds objects other than plain values."
            ) from None
        if was_format_1:  # only its run knows whether the data was synthetic
            run, data = Run(Path(path).parent.parent), saved[SECTION]["config"]["data"]["init_args"]["path"]
            synthetic = data == "demo" or (run.finished and run.metrics().get("synthetic"))
            name = "the demo kitchen" if data == "demo" else Path(data).name
            saved["hyper_parameters"]["spec"]["sources"] = [name + (" (synthetic)" if synthetic else "")]
        return cls(path, saved)

    @property
    def config(self) -> dict[str, Any]:
        """The `model`, its `data`, the seed and the trainer's precision."""
        return self.saved[SECTION]["config"]

    @property
    def model_class(self) -> Any:
        return MODULES[self.config["model"]["class_path"]]

    @property
    def spec(self) -> dict[str, Any]:
        return self.saved["hyper_parameters"]["spec"]

    @property
    def weights(self) -> dict[str, Any]:
        return self.saved["state_dict"]

    def data_options(self, other_data: bool) -> dict[str, Any]:
        """Those that shape predictions. None of them says where to write."""
        dropped = _OF_THE_MACHINE + _OF_THE_DATA_SET * other_data
        options = {name: value for name, value in self.config["data"]["init_args"].items() if name not in dropped}
        return options | (
            {"encoder": self.spec["encoder"]} if "encoder" in options and self.spec.get("encoder") else {}
        )

    def build(self, model_class: Any = None, **options: Any) -> Any:
        """The model without its weights. `options` take the place of those that it was built with."""
        model_class = model_class or self.model_class
        spec = TASKS[model_class.task]().part("data_module").spec_type(**self.spec)
        return model_class(spec=spec, **self.config["model"]["init_args"] | options)

    def restore(self, model_class: Any = None, strict: bool = True, **options: Any) -> Any:
        model = self.build(model_class, **options)
        saved = self.saved | {"state_dict": dict(self.weights)}
        model.on_load_checkpoint(saved)
        shapes = ({(name, w.shape) for name, w in each.items()} for each in (model.state_dict(), saved["state_dict"]))
        if strict and (unfit := sorted({name for name, _ in set.symmetric_difference(*shapes)})):
            raise UserError(f"{self.path}: its weights do not fit this model at {some(unfit, 3)}. Keep its settings.")
        model.load_state_dict(saved["state_dict"], strict)
        return model


def upgrade(saved: dict[str, Any]) -> None:
    """Bring a checkpoint of an earlier release up to today's format, in place."""
    section = saved[SECTION]
    if section["format"] > FORMAT_VERSION:
        raise UserError(f"written by lightning-gsir {section['release']}. Upgrade to open it.")
    if section["format"] == 1:
        section |= {"format": 2, "left_out": {}}
        spec, data = saved["hyper_parameters"]["spec"], section["config"]["data"]["init_args"]
        section["config"]["seed_everything"] = int(section["config"]["seed_everything"])  # it may be True or False
        spec |= {"trained_on": section.pop("trained_on"), "pretrained": False}
        spec |= {"name_prompt": data["name_prompt"]} if "name_prompt" in data else {}
        states = saved.get("callbacks", {})
        if average := states.get("WeightAverage"):  # the checkpoint's own weights were the raw ones
            average |= {"others": average.pop("averages"), "applied": False}
        if (epochs := states.pop("Epochs", None)) and epochs["best"] is not None:
            best = torch.tensor(epochs["best"])
            states["BestCheckpoint"] = {"score": best}
            if (patience := section["config"]["model"]["init_args"].get("patience")) is not None:
                stale = {"wait_count": epochs["stale"], "stopped_epoch": 0}
                states["Patience"] = stale | {"best_score": best, "patience": patience}
