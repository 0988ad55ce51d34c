"""What every task's data module shares: the corpus, its splits, its loaders, and meeting a trained model."""

import multiprocessing
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Generic, TypeVar

import torch
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.loading import RecipeDataset, Share, Shares
from lightning_gsir.datamodules.spec import Spec
from lightning_gsir.datasets.join.features import Layout
from lightning_gsir.datasets.open import DEMO, PLACES, open_corpus
from lightning_gsir.datasets.public.catalog import is_data_set_name
from lightning_gsir.datasets.speech.join import NO_SPEECH
from lightning_gsir.datasets.splits import Splits, content_digest, has_splits, hold_aside, is_among, marks, split_corpus
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import resolved
from lightning_gsir.options import config_of
from lightning_gsir.plugins import load_plugin, named_plugins
from lightning_gsir.registry import DATA_MODULES, TASKS
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.text.language import languages_of

B = TypeVar("B", bound=Batch)
_SPLITS_OF_STAGE = {"fit": ("train", "val", "test"), "validate": ("val",), "test": ("test",), "predict": ("predict",)}


class RecipeData(LightningDataModule, ABC, Generic[B]):
    """Turns recipes into batches. Under a trainer, it makes them with the vocabulary of that trainer's model.

    Args:
        path: A data set in any format that has a reader, or `demo`.
        features: Features to join by video id: a folder with a file a video, or one .h5, .npz or .pt file.
        durations: For YouCook2's layout, a file of video durations that is kept apart from the annotations.
        skip_missing: Go on without the recipes whose files are missing or damaged, and list them.
        batch_size: Recipes in a training batch, over all devices together.
        eval_batch_size: Recipes in a validation or test batch.
        holdout: The share of the training recipes to validate on, where the corpus has no validation split.
        fold: One of the data set's official splits; or, if it has no splits, the fold to test on. Counted from 0.
        folds: The number of folds.
        pool_val: Test on the validation and test splits together.
        split_seed: Seeds the splits and folds that are made here. The training seed leaves them alone.
        num_workers: Processes that prepare batches.
        reader_options: Further options of the format's reader, by name.
        any_language: Let a model read text in a language that it was not trained on, as a multilingual one can.
        speech: Transcripts that are kept apart from the annotations, joined by video id. `none` hides all speech.
        videos: A folder of videos, at any depth, to join by video id.
        feature_fps: Rows a second of the joined features. By default the format's, or what the videos' lengths show.
        feature_layout: Which side of the joined matrices is time. By default the format's, or `time_width`.
        feature_encoder: What made the joined features. Name it to use the model on raw videos later.
    """

    spec_type: ClassVar[type[Spec]] = Spec
    reads_text: ClassVar[bool] = True  # then the language must be one that the model was trained on
    training_options: ClassVar[tuple[str, ...]] = ()  # they do nothing for a model that is already trained

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        DATA_MODULES.remember(cls)

    def __init__(
        self,
        path: str | Path = DEMO,
        features: str | Path | None = None,
        durations: str | Path | None = None,
        skip_missing: bool = False,
        batch_size: int = 16,
        eval_batch_size: int = 64,
        holdout: float = 0.0,
        fold: int | None = None,
        folds: int = 10,
        pool_val: bool = False,
        split_seed: int = 0,
        num_workers: int = 0,
        reader_options: dict[str, Any] | None = None,
        any_language: bool = False,
        speech: str | Path | None = None,
        videos: str | Path | None = None,
        feature_fps: float | None = None,
        feature_layout: Layout | None = None,
        feature_encoder: str | None = None,
    ) -> None:
        super().__init__()
        if min(batch_size, eval_batch_size) < 1 or not 0 <= holdout < 1:
            raise UserError("Batch sizes must be 1 or more, and data.holdout a share from 0 up to 1.")
        self.save_hyperparameters(logger=False)
        self.hparams.update(
            {name: str(v) for name, v in self.hparams.items() if isinstance(v, Path)}
        )  # for checkpoints
        self.path, self.skip_missing, self.any_language = path, skip_missing, any_language
        self.given: set[str] = set()  # the options that must take effect; the others are only defaults
        joined = {"features": features, "videos": videos, "durations": durations, "speech": speech}
        described = {"feature_fps": feature_fps, "feature_layout": feature_layout, "feature_encoder": feature_encoder}
        self.reader_options: dict[str, Any] = joined | described | (reader_options or {})
        self.batch_size, self.eval_batch_size, self.num_workers = batch_size, eval_batch_size, num_workers
        self.holdout, self.fold, self.folds, self.pool_val, self.split_seed = holdout, fold, folds, pool_val, split_seed
        self.seed, self.epoch = torch.initial_seed(), 0  # under a trainer, its model's and its own
        self.process = 0, 1  # this process's rank, and the number of processes
        self.device = torch.device("cpu")  # where the model is, and so where `prepare` may compute
        self.needs_answers = True  # False while predicting
        self._adopted: Spec | None = None
        self._ready: dict[str, list[Recipe]] = {}  # the splits that are checked and prepared
        self._drawing_for: int | None = None  # the epoch of the batch that is being made

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is spawned, as on macOS and Windows, gets a copy. It must not get the trainer and the model."""
        return vars(self) | {"trainer": None}

    # What a task defines

    @abstractmethod
    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        """What the task needs and this recipe has not, such as 'text for steps[2]'. Gold counts only if `answers`."""

    def make_spec(self) -> Mapping[str, Any]:
        """The fields of the spec and of its statistics, from `self.splits["train"]` alone."""
        return {}

    @abstractmethod
    def collate(self, recipes: list[Recipe], training: bool) -> B:
        """One batch. With `training` it is for the loss. Otherwise it holds nothing that the model is to predict."""

    def usable(self, recipe: Recipe) -> Recipe:
        """The recipe as this task takes it."""
        return recipe

    def has_loss(self, recipe: Recipe) -> bool:
        """If not, the recipe is left out of training."""
        return True

    def prepare(self, recipes: list[Recipe]) -> None:
        """Check or compute, before the first batch, what `collate` will need. Every process calls it."""

    def extend_spec(self, spec: Any) -> Mapping[str, Any]:
        """The fields of another run's spec that change for this data: new words go to the end of each vocabulary."""
        return {}

    def idle_options(self) -> dict[str, str]:
        """The options whose values can have no effect on this data, each with the reason."""
        idle, own_splits = {}, has_splits(self.corpus)
        if self.holdout and split_corpus(self.corpus, self.fold, self.folds, self.pool_val, self.split_seed)["val"]:
            idle["holdout"] = "it has a validation split"
        if self.fold is None:
            idle["folds"] = "it has splits of its own" if own_splits else "no data.fold is chosen"
        if own_splits and (not self.holdout or "holdout" in idle):
            idle["split_seed"] = "it has splits of its own"
        return idle

    def training_batches(self, order: list[int], random: Random) -> list[list[int]]:
        """Cut shuffled positions in the training split into batches, as many in every epoch."""
        return in_batches(order, self.batch_size)

    def evaluation_batches(self, recipes: list[Recipe]) -> list[list[int]]:
        return in_batches(list(range(len(recipes))), self.eval_batch_size)

    # What a task, or a user, can use

    @cached_property
    def corpus(self) -> Corpus:
        corpus = open_corpus(self.path, skip_missing=self.skip_missing, **self.reader_options)
        return replace(corpus, recipes=[self.usable(recipe) for recipe in corpus.recipes])

    @cached_property
    def splits(self) -> Splits:
        splits = split_corpus(self.corpus, self.fold, self.folds, self.pool_val, self.split_seed)
        if self.holdout and not splits["val"] and splits["train"]:
            splits["train"], splits["val"] = hold_aside(splits["train"], self.holdout, self.split_seed)
        return splits

    @property
    def spec(self) -> Any:
        """That of this training data, to build a model from. While a model is at work on the data, that model's."""
        return self._adopted or self._own_spec

    @cached_property
    def _own_spec(self) -> Spec:
        self.require_effect()
        for split, recipes in self.splits.items():
            self.check(split, recipes)
        fields = self.make_spec()
        return self.spec_type(**{**(fields.state() if isinstance(fields, Spec) else fields), **self._provenance})

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        """What a model's statistics say of this data, once it has been trained on it."""
        name = "the demo kitchen" if self.path == DEMO else self.corpus.path.name
        return {
            "trained_on": sorted({mark for recipe in self.splits["train"] for mark in marks(recipe)}),
            "digest": content_digest(self.splits["train"] + self.splits["val"]),
            "sources": [name + " (synthetic)" * self.corpus.synthetic],
            "languages": languages_of(self.corpus.recipes),
        }

    def _also_trained_here(self, spec: Spec) -> Spec:
        if spec.statistics.digest == self._provenance["digest"]:
            return spec
        known, own = spec.statistics, self._provenance
        seen = set(self.seen(self.splits["train"], spec))
        new = sorted({mark for recipe in self.splits["train"] if recipe.id not in seen for mark in marks(recipe)})
        lists = {name: [*dict.fromkeys(getattr(known, name) + own[name])] for name in ("sources", "languages")}
        return spec | lists | {"trained_on": known.trained_on + new, "digest": own["digest"]}

    def spec_from(self, start: Spec) -> Spec:
        """The spec of a model that begins with the weights of one with `start`, and trains on this data."""
        measured = self._own_spec.statistics.model_dump(exclude=set(self._provenance))
        encoder = {"finetune": True, "pretrained": True} if self._own_spec.finetune and not start.finetune else {}
        return self._also_trained_here(start | {**measured, **self.extend_spec(start), **encoder})

    def dataset(self, split: str) -> RecipeDataset:
        """The recipes of `train`, `val`, `test` or `predict`."""
        return RecipeDataset(self, split)

    def random(self, recipe: Recipe) -> Random:
        """Randomness for `collate`: new in each epoch, fixed in evaluation, and the same in any batch or process."""
        return Random(f"{self.seed} {self._drawing_for} {recipe.id}" if self.augmenting else recipe.id)

    @property
    def augmenting(self) -> bool:
        """Whether the batch that is being made will be learnt from."""
        return self._drawing_for is not None

    def config(self) -> dict[str, Any]:
        """Its name and options, with paths that hold from any folder."""
        config = config_of(self, DATA_MODULES)
        for name in PLACES:
            if (path := config["init_args"].get(name)) not in (None, DEMO, NO_SPEECH) and not is_data_set_name(path):
                config["init_args"][name] = str(resolved(path))
        return config

    # How a trained model meets data

    def adopt(self, spec: Spec) -> None:
        """Make batches for the model that has this spec."""
        self._adopted, self._ready = spec, {}
        if (known := spec.statistics.languages) and self.reads_text and not self.any_language:
            for language in set(languages_of(self.corpus.recipes)) - {tag.split("-")[0] for tag in known}:
                raise UserError(
                    f"{self.corpus.path} has text in '{language}', and the model knows {', '.join(known)} only. "
                    "Train on that language, or for a multilingual model set data.any_language."
                )
        self.require_effect()

    def use(self, recipes: list[Recipe]) -> None:
        """Take these recipes, in place of the corpus at `path`."""
        self.corpus = Corpus(Path("the input"), [self.usable(recipe) for recipe in recipes])
        self.splits = {"train": [], "val": [], "test": self.corpus.recipes}

    def recipes(self, split: str) -> list[Recipe]:
        """A corpus without splits is predicted whole, and is all test data for a model that has seen none of it."""
        if split in self._ready:
            return self._ready[split]
        if split in ("test", "predict") and not has_splits(self.corpus):
            unseen = self._adopted and self.fold is None and not self.seen(self.corpus.recipes, self._adopted)
            return self.corpus.recipes if split == "predict" or unseen else self.splits["test"]
        return self.splits["test" if split == "predict" else split]

    def seen(self, recipes: list[Recipe], spec: Spec) -> list[str]:
        """The ids of those that the model with this spec was trained on."""
        trained_on = set(spec.statistics.trained_on)
        return [recipe.id for recipe in recipes if is_among(recipe, trained_on)]

    def require_effect(self) -> None:
        for name, reason in self.idle_options().items() if self.given else ():
            if name in self.given:
                raise UserError(f"data.{name} has no effect on {self.corpus.path}, since {reason}. Leave it out.")

    def check(self, split: str, recipes: list[Recipe]) -> None:
        if not recipes and split != "val":
            raise UserError(f"{self.corpus.path}: no recipe is in the {split} split. Add some, or give no splits.")
        for recipe in recipes:
            if lacking := self.lacks(recipe, answers=split != "predict"):
                raise UserError(f"{self.corpus.path}: the recipe '{recipe.id}' lacks {lacking}.")

    def make_ready(self, *splits: str) -> None:
        pending = {split: self.recipes(split) for split in splits if split not in self._ready}
        for split, recipes in pending.items():
            self.check(split, recipes)
            if split in ("val", "test") and (seen := self.seen(recipes, self.spec)):
                raise UserError(f"The model was trained on {some(seen)}, which are in {split} here. Remove them.")
        if pending:
            self.needs_answers = splits != ("predict",)
            self.prepare([recipe for recipes in pending.values() for recipe in recipes])
            self._ready |= pending

    def batch(self, split: str, share: Share, answers: bool) -> B:
        self.make_ready(split)
        self._drawing_for, recipes = share.epoch, [self._ready[split][position] for position in share.positions]
        batch = self.collate(recipes, answers)
        batch.recipes, batch.is_stand_in = share.positions, share.is_stand_in
        batch.extra = tuple(recipe.extra for recipe in recipes)
        batch.step_extra = batch.step_extra or tuple([step.extra for step in recipe.steps] for recipe in recipes)
        return batch

    # What Lightning calls

    def setup(self, stage: str) -> None:
        model: Any = self.trainer and self.trainer.state.status == "running" and self.trainer.lightning_module
        if self.trainer and isinstance(getattr(model, "spec", None), Spec):
            if not isinstance(self, takes := TASKS[model.task]().part("data_module")):
                raise UserError(f"{type(model).__name__} takes a {takes.__name__}, not a {type(self).__name__}.")
            if stage == "fit":
                model.spec = self._also_trained_here(model.spec)
            self.process = self.trainer.global_rank, self.trainer.world_size
            self.device = self.trainer.strategy.root_device
            self.adopt(model.spec)
        self.make_ready(*_SPLITS_OF_STAGE[stage])

    def teardown(self, stage: str) -> None:
        self._adopted, self._ready, self.process, self.epoch = None, {}, (0, 1), 0

    def on_exception(self, exception: BaseException) -> None:
        self.teardown("")  # Lightning does not, and `spec` would stay the model's

    def _loader(self, split: str) -> DataLoader[B]:
        dataset = self.dataset(split)
        return DataLoader(
            dataset,
            batch_size=None,
            sampler=Shares(dataset),
            collate_fn=dataset.collate,
            num_workers=self.num_workers,
            worker_init_fn=partial(_load_plugins, dict(named_plugins)),
            persistent_workers=self.num_workers > 0
            and not _workers_are_forked(),  # each start costs seconds of imports
            pin_memory=self.device.type == "cuda",
            generator=torch.Generator(),  # or else each new iterator would draw from the model's random stream
        )

    def train_dataloader(self) -> DataLoader[B]:
        return self._loader("train")

    def val_dataloader(self) -> DataLoader[B]:
        return self._loader("val")

    def test_dataloader(self) -> DataLoader[B]:
        return self._loader("test")

    def predict_dataloader(self) -> DataLoader[B]:
        return self._loader("predict")


def _workers_are_forked() -> bool:
    return (multiprocessing.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]) == "fork"


def _load_plugins(plugins: dict[str, str], worker: int) -> None:
    for module in plugins.keys() - sys.modules.keys():
        load_plugin(plugins[module])


def in_batches(positions: list[int], size: int) -> list[list[int]]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]
