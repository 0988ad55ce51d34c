"""A trained model at work on recipes in memory, with no trainer."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import torch

from lightning_gsir.errors import UserError
from lightning_gsir.features.names import can_run
from lightning_gsir.nn.devices import best_device, precision_on
from lightning_gsir.registry import DATA_MODULES, TASKS
from lightning_gsir.schema import Recipe

if TYPE_CHECKING:
    from lightning_gsir.modules.checkpoint import Checkpoint


def load(run: str | Path, device: str | None = None) -> "Predictor":
    """The model of a run folder or checkpoint, as its task's predictor. By default it goes to the GPU, if any."""
    checkpoint = _read(run)
    return TASKS[checkpoint.model_class.task]().part("predictor")(checkpoint, device)


def _read(run: "str | Path | Checkpoint") -> "Checkpoint":
    from lightning_gsir.modules.checkpoint import Checkpoint  # it imports Lightning, which is not needed without a run

    return run if isinstance(run, Checkpoint) else Checkpoint.read(run)


class Predictor:
    """Each task's subclass, such as `Describer("runs/procedure")`, adds that task's own calls."""

    task: ClassVar[str | None] = None  # a run of another is refused

    def __init__(self, run: "str | Path | Checkpoint", device: str | None = None) -> None:
        checkpoint = _read(run)
        if self.task not in (None, found := checkpoint.model_class.task):
            theirs, ours = (str(task).replace("_", " ") for task in (found, self.task))
            raise UserError(
                f"{checkpoint.path}: a run for {theirs}, not for {ours}. `lightning list` shows the configs."
            )
        self.path, self.config, self.device = checkpoint.path, checkpoint.config, torch.device(device or best_device())
        self.name: str = self.config["model"]["class_path"]
        self.module = checkpoint.restore().to(self.device).eval()
        self.spec, self._data_options = self.module.spec, checkpoint.data_options(other_data=True)

    def __getattr__(self, name: str) -> Any:
        """So that a type checker accepts the subclasses' calls on what `load` returns."""
        raise AttributeError(f"A {type(self).__name__} has no '{name}'. Check that the run is of the right task.")

    @property
    def credit(self) -> str:
        """For a page: the model, and what it was trained on."""
        return f"the model {self.name}, trained on {' and '.join(self.spec.statistics.sources)}"

    def predict(self, recipes: list[Recipe], **data_options: Any) -> list[Any]:
        """A prediction for each recipe, as `lightning predict` makes it."""
        data = self.data(recipes, **data_options)
        trained_in = self.config["trainer"].get("precision")
        precision = precision_on(self.device, trained_in, self.module.prefers_bf16(self.device))
        outputs: dict[int, Any] = {}
        with torch.autocast(self.device.type, torch.bfloat16, enabled=precision == "bf16-mixed"):
            for batch in data.predict_dataloader():
                outputs.update(zip(batch.recipes, self.module.predict_step(batch.to(self.device)), strict=True))
        return self.module.scorer.combine([outputs[position] for position in sorted(outputs)], recipes, data)

    def data(self, recipes: list[Recipe], **options: Any) -> Any:
        """The run's data module, ready to make batches of these recipes."""
        name = self.config["data"].get("class_path")
        data = (DATA_MODULES[name] if name else self.module.scorer.task.part("data_module"))(
            **self._data_options | options
        )
        data.given = set()
        data.use(recipes)
        data.adopt(self.spec)
        data.device = self.device
        data.setup("predict")
        return data

    def own_features(self) -> dict[str, Any]:
        """The data options that give a raw video the features that the run was trained on. A blind run has none."""
        if not self.spec.sees:
            return {}
        if (encoder := self.spec.encoder) is None or not can_run(encoder):
            raise UserError(
                f"{self.path}: trained on stored features of {encoder or 'an unnamed encoder'}, which "
                "cannot be run here. Train on videos with --data.encoder, or register that encoder with --plugin."
            )
        return {"encoder": encoder, "fps": self.spec.statistics.fps}
