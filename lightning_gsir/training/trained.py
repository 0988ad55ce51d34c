"""A trained model at work on recipes in memory, with no trainer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from lightning_gsir.datamodules.base import RecipeData, Spec
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.nn.devices import best_device
from lightning_gsir.nn.restoring import restoring
from lightning_gsir.registry import DATA_MODULES, MODULES
from lightning_gsir.schema import Recipe
from lightning_gsir.training.checkpoints import Checkpoint
from lightning_gsir.training.configs import Config
from lightning_gsir.training.precision import default_precision


@dataclass
class Trained:
    path: Path
    module: RecipeModule[Any, Any]
    config: Config

    @classmethod
    def load(cls, run: str | Path, device: str | None = None) -> Self:
        """From a run folder or a checkpoint file. The device is by default the GPU, where there is one."""
        checkpoint = Checkpoint.read(run)
        config = checkpoint.model_and_data(other_data=True)
        with restoring():
            module = MODULES[config["model"]["class_path"]](spec=checkpoint.spec, **config["model"]["init_args"])
        checkpoint.load_into(module)
        return cls(Path(run), module.to(device or best_device()).eval(), config)

    @property
    def spec(self) -> Spec:
        return self.module.spec

    @property
    def task(self) -> str:
        return self.module.scorer.task

    def data(self, recipes: list[Recipe], **overrides: Any) -> RecipeData[Any]:
        """The run's data module, ready to make test batches of these recipes."""
        section = self.config["data"]
        data: RecipeData[Any] = DATA_MODULES[section["class_path"]](**section["init_args"] | overrides)
        data.use(recipes, self.module.device)
        data.check("test")
        data.adopt(self.spec)
        data.setup("test")
        return data

    def predict(self, recipes: list[Recipe], **overrides: Any) -> list[Any]:
        """A prediction for each recipe, as `lightning predict` makes it."""
        data, device = self.data(recipes, **overrides), self.module.device
        precision = self.config["trainer"]["precision"] or default_precision(self.module, device)
        outputs: dict[int, Any] = {}
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=precision == "bf16-mixed"):
            for batch in data.test_dataloader():
                outputs.update(zip(batch.recipes, self.module.predict_step(batch.to(device)), strict=True))
        return self.module.scorer.combine([outputs[position] for position in sorted(outputs)], recipes, data)
