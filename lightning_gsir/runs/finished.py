"""A finished run, read once: its settings, its scores, and what it was tested on."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from math import isclose, isfinite
from typing import Any

from lightning_gsir.errors import UserError
from lightning_gsir.identity import digest
from lightning_gsir.runs.folder import BY_RECIPE_FILE, METRICS_FILE, Run
from lightning_gsir.schema import Recipe

PLACES = ("data.path", "data.features", "data.durations", "data.videos")  # the same data may lie elsewhere
_ANSWERS: Any = dict.fromkeys(["id", "references", "changes", "graph"], True)
_ANSWERS["steps"] = {"__all__": {"text", "label", "start", "end"}}
_WITHOUT_EFFECT = (  # on a score
    *(f"data.{name}" for name in "cache num_workers resident eval_batch_size".split()),
    *(f"trainer.{name}" for name in "accelerator strategy devices num_ logger log_ enable_ profiler".split()),
    *(f"trainer.{name}" for name in "default_root_dir inference_mode use_distributed_sampler detect_anomaly".split()),
)
# The command line records these defaults of Lightning's, and `fit` in Python does not.
_DEFAULTS = {
    "trainer.max_steps": -1,
    "trainer.accumulate_grad_batches": 1,
    "trainer.check_val_every_n_epoch": 1,
    "trainer.precision": "32-true",
}


def answers_digest(recipes: Iterable[Recipe]) -> str:
    """Of what predictions are scored against. Features, speech, ingredient lists and the files' places do not count."""
    unplaced = (recipe.with_paths(lambda _: "") for recipe in sorted(recipes, key=lambda recipe: recipe.id))
    return digest(*(recipe.model_dump_json(include=_ANSWERS, exclude_defaults=True) for recipe in unplaced))


def flat_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """Under the names of the options, such as `data.batch_size`."""
    flat = {name: value for name, value in config.items() if not isinstance(value, dict)}
    for section in (name for name in config if name not in flat):
        values = dict(config[section])
        flat |= {f"{section}.{name}": value for name, value in ((values.pop("init_args", None) or {}) | values).items()}
    return flat


class Finished:
    def __init__(self, run: Run) -> None:
        if not run.finished:
            raise UserError(f"{run.path} has no scores yet. Finish it with `lightning fit --resume true --run_dir`.")
        self.run, self.metrics, self._tested = run, run.metrics(), run.by_recipe()
        if not isinstance(self.metrics, dict):
            raise UserError(f"{run.path / METRICS_FILE}: not the scores that `lightning fit` wrote. Restore it.")
        if not (isinstance(self._tested, dict) and self._tested.keys() >= {"task", "score", "recipes"}):
            raise UserError(f"{run.path / BY_RECIPE_FILE}: not the file that `lightning fit` wrote. Restore it.")
        self.task: str = self._tested["task"]
        self.main: str = self._tested["score"]
        settings = flat_settings(run.config())
        self.seed, self.fold = settings.pop("seed_everything", None), settings.pop("data.fold", None)
        self.settings = {
            name: value
            for name, value in settings.items()
            if not name.startswith(_WITHOUT_EFFECT) and (name, value) not in _DEFAULTS.items()
        }

    def scores(self, prefix: str) -> dict[str, float]:
        """Those under a prefix such as `test/`, or `test/cosine/` for a control."""
        own = {key.removeprefix(prefix): value for key, value in self.metrics.items() if key.startswith(prefix)}
        return {name: value for name, value in own.items() if "/" not in name and isfinite(value)}

    @cached_property
    def curves(self) -> list[dict[str, float]]:
        return self.run.curves()

    @cached_property
    def by_recipe(self) -> dict[str, list[float]]:
        return self.parts(self.main)

    def parts(self, score: str) -> dict[str, list[float]]:
        """Each test recipe's numerator and denominator of a score. Empty unless they add up to that score."""
        parts = self._tested.get("parts", {}).get(score, self._tested["recipes"])
        above, below = (sum(part[side] for part in parts.values()) for side in (0, 1))
        return parts if isclose(above / (below or 1), self.metrics.get(f"test/{score}", 0), abs_tol=0.01) else {}

    @cached_property
    def places(self) -> list[Any]:
        return [self.settings.get(name) for name in PLACES]

    @property
    def knows_its_data(self) -> bool:
        """Runs up to version 0.4.0 know their test recipes by id only."""
        return "answers" in self._tested

    @cached_property
    def _conditions(self) -> dict[str, Any]:
        return {
            "for another task": self.task,
            "on other recipes": digest(*sorted(self._tested["recipes"])),
            "under another protocol": (self.metrics.get("protocol"), bool(self.settings.get("data.by_sentence"))),
            "on other annotations": self._tested.get("answers"),
        }

    def tested_unlike(self, other: "Finished") -> str | None:
        """How its test differed, such as 'on other recipes'."""
        pairs = ((how, own, other._conditions[how]) for how, own in self._conditions.items())
        return next((how for how, own, theirs in pairs if own != theirs and None not in (own, theirs)), None)

    def has_the_data_of(self, other: "Finished") -> bool:
        """By content where both runs know it, and else by place. Folds differ in content."""
        if self.fold != other.fold and None not in (self.fold, other.fold):
            return self.places == other.places
        trained_on = [run._tested.get("trained_on") for run in (self, other)]
        same = trained_on[0] == trained_on[1] if all(trained_on) else self.places == other.places
        return same and not self.tested_unlike(other)
