"""Whether a run can work on a user's video or text."""

from typing import TYPE_CHECKING, Any

from lightning_gsir.errors import UserError
from lightning_gsir.features.encoder import can_run

if TYPE_CHECKING:
    from lightning_gsir.training.trained import Trained


def model_name(trained: "Trained") -> str:
    return trained.config["model"]["class_path"]


def require_task(trained: "Trained", task: str, config: str) -> None:
    if trained.task != task:
        ours, theirs = task.replace("_", " "), trained.task.replace("_", " ")
        raise UserError(f"{trained.path}: a run for {theirs}, not for {ours}. Train one with --config {config}.")


def own_features(trained: "Trained") -> dict[str, Any]:
    """The data options that give a raw video the features that the run was trained on. A blind run has none."""
    if "picture_width" not in trained.spec:
        return {}
    if (encoder := trained.spec["encoder"]) is None or not can_run(encoder):
        raise UserError(
            f"{trained.path}: trained on stored features of {encoder or 'an unnamed encoder'}, which is not an encoder "
            "that can be run here. Train on videos with --data.encoder, or register that encoder with --plugin."
        )
    return {"encoder": encoder, "fps": trained.spec["fps"]}
