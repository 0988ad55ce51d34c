"""Checkpoints: written whole or not at all, complete enough to predict with, and safe to open."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from lightning.pytorch.plugins import TorchCheckpointIO
from torch import Tensor, nn

from lightning_gsir import __version__
from lightning_gsir.datamodules.base import Spec
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import atomic
from lightning_gsir.runs.folder import Run
from lightning_gsir.training.configs import Config, checked

FORMAT_VERSION = 1
_SECTION = "lightning_gsir"
_DATA_SET_OPTIONS = ("path", "features", "durations", "skip_missing", "fold")


class CheckpointWriter(TorchCheckpointIO):
    """Adds the config to what Lightning saves. Lightning's own save is not atomic across file systems."""

    def __init__(self, config: Config, trained_on: set[str]) -> None:
        super().__init__()
        self.section = {
            "format": FORMAT_VERSION,
            "release": __version__,
            "config": config,
            "trained_on": sorted(trained_on),
        }

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic(Path(path)) as partial, partial.open("wb") as file:
            try:
                torch.save(checkpoint | {_SECTION: self.section}, file)
            except RuntimeError as error:  # torch's zip writer hides a full disk behind this
                raise OSError(f"{path} could not be written. Is the disk full? ({error})") from None


@dataclass
class Checkpoint:
    path: Path
    config: Config
    spec: Spec
    weights: dict[str, Tensor]
    trained_on: set[str]  # the fingerprints of its training recipes
    epoch: int  # in which it was written

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """From a `.ckpt` file or a run folder."""
        path = Path(path) if Path(path).is_file() else Run.existing(path).checkpoint()
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
            section = saved[_SECTION]
            if section["format"] > FORMAT_VERSION:
                raise UserError(f"{path}: written by lightning-gsir {section['release']}. Upgrade to open it.")
            config, spec = checked(section["config"], path), saved["hyper_parameters"]["spec"]
            return cls(path, config, spec, saved["state_dict"], set(section["trained_on"]), saved["epoch"])
        except UserError:
            raise
        except Exception:  # torch raises many types, and its message advises loading unsafely
            raise UserError(
                f"{path}: not a checkpoint of lightning-gsir. It is damaged, or holds objects other than plain values."
            ) from None

    def model_and_data(self, other_data: bool) -> Config:
        """The part of the config that shapes predictions. Nothing in it says where to write, or whom to tell."""
        dropped = ("cache", "num_workers", *(_DATA_SET_OPTIONS if other_data else ()))
        options = {name: value for name, value in self.config["data"]["init_args"].items() if name not in dropped}
        if "encoder" in options and self.spec.get("encoder"):
            options["encoder"] = self.spec["encoder"]
        return {
            "seed_everything": self.config.get("seed_everything", 0),
            "trainer": {"precision": self.config.get("trainer", {}).get("precision")},
            "model": self.config["model"],
            "data": self.config["data"] | {"init_args": options},
        }

    def load_into(self, module: nn.Module) -> None:
        shapes = {name: tensor.shape for name, tensor in module.state_dict().items()}
        stored = {name: tensor.shape for name, tensor in self.weights.items()}
        if unfit := sorted({name for name, _ in shapes.items() ^ stored.items()}):
            raise UserError(f"{self.path}: its weights do not fit this model at {some(unfit, 3)}. Keep its settings.")
        module.load_state_dict(self.weights)

    def start(self, module: nn.Module) -> None:
        """Load into a model whose vocabularies have grown at the end. The new words keep their fresh weights."""
        for name, tensor in module.state_dict().items():
            stored = self.weights[name]
            tensor[tuple(slice(size) for size in stored.shape)] = stored
