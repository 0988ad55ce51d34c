"""What every task's data module shares: the corpus, its splits, and batches dealt out to processes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar

import torch
from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader, Dataset

from lightning_gsir.datamodules.batch import Batch, Share, TrainingShares, evaluation_shares
from lightning_gsir.datasets.open import DEMO, open_corpus
from lightning_gsir.datasets.splits import Splits, fingerprint, has_splits, hold_aside, split_corpus
from lightning_gsir.errors import UserError, some
from lightning_gsir.schema import Corpus, Recipe

Spec = dict[str, Any]
"""What a model takes from its training data, as plain values: widths, vocabularies, the tokenizer, the encoder."""

B = TypeVar("B", bound=Batch)
_SPLITS_OF_STAGE = {"fit": ("train", "val", "test"), "validate": ("val",), "test": ("test",), "predict": ("test",)}


class RecipeData(LightningDataModule, ABC, Generic[B]):
    """Turns recipes into batches.

    Args:
        path: A data set in any format that has a reader, or `demo`.
        features: A folder of features that is kept apart from the annotations.
        durations: A file of video durations that is kept apart from the annotations.
        skip_missing: Go on without the recipes whose files have gaps, and list them.
        batch_size: Recipes in a training batch, over all devices together.
        eval_batch_size: Recipes in a validation or test batch.
        holdout: The share of the training recipes to validate on, where the corpus has no validation split.
        fold: For a corpus without splits, the fold to test on, from 0.
        folds: The number of folds.
        pool_val: Test on the validation and test splits together.
        split_seed: Seeds the splits and folds that are made here. The training seed leaves them alone.
        num_workers: Processes that prepare batches.
    """

    def __init__(
        self,
        path: str = DEMO,
        features: str | None = None,
        durations: str | None = None,
        skip_missing: bool = False,
        batch_size: int = 16,
        eval_batch_size: int = 64,
        holdout: float = 0.0,
        fold: int | None = None,
        folds: int = 10,
        pool_val: bool = False,
        split_seed: int = 0,
        num_workers: int = 0,
    ) -> None:
        super().__init__()
        if min(batch_size, eval_batch_size) < 1 or not 0 <= holdout < 1:
            raise UserError("Batch sizes must be 1 or more, and data.holdout a share from 0 up to 1.")
        self.path, self.features, self.durations, self.skip_missing = path, features, durations, skip_missing
        self.batch_size, self.eval_batch_size, self.num_workers = batch_size, eval_batch_size, num_workers
        self.holdout, self.fold, self.folds, self.pool_val, self.split_seed = holdout, fold, folds, pool_val, split_seed
        self.seed = torch.initial_seed()
        self.trained_on: set[str] = set()  # fingerprints of the recipes that loaded weights have seen
        self.needs_answers = True  # False for `predict`
        self.device = torch.device("cpu")  # where the model is, and so where `prepare` may compute
        self.first_epoch = 0  # on resuming, Lightning starts the workers before it tells the sampler the epoch
        self._epoch: int | None = None
        self._ready: set[str] = set()

    # What a task defines

    @abstractmethod
    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        """What the task needs and this recipe has not, such as 'text for steps[2]'. Gold counts only if `answers`."""

    @abstractmethod
    def make_spec(self) -> Spec:
        """The spec, from `self.splits["train"]` alone."""

    @abstractmethod
    def collate(self, recipes: list[Recipe], training: bool) -> B:
        """One batch. Outside training it holds nothing that the model is to predict."""

    def usable(self, recipe: Recipe) -> Recipe:
        """The recipe as this task takes it."""
        return recipe

    def loss_terms(self, recipe: Recipe) -> int:
        """How many terms the recipe adds to a batch's mean loss. With none, it is left out of training."""
        return 1

    def prepare(self, recipes: list[Recipe]) -> None:
        """Check or compute, before the first batch, what `collate` will need. Every process calls it."""

    def extend_spec(self, spec: Spec) -> Spec:
        """Another run's spec, with this training data's new words at the end of each vocabulary."""
        return spec

    def training_batches(self, order: list[int], random: Random) -> list[list[int]]:
        """Cut shuffled positions in the training split into batches, as many in every epoch."""
        return in_batches(order, self.batch_size)

    def evaluation_batches(self, recipes: list[Recipe]) -> list[list[int]]:
        return in_batches(list(range(len(recipes))), self.eval_batch_size)

    # What a task can use

    @cached_property
    def corpus(self) -> Corpus:
        corpus = open_corpus(self.path, self.features, self.durations, self.skip_missing)
        return replace(corpus, recipes=[self.usable(recipe) for recipe in corpus.recipes])

    @cached_property
    def splits(self) -> Splits:
        splits = split_corpus(self.corpus, self.fold, self.folds, self.pool_val, self.split_seed)
        if self.holdout and not splits["val"] and splits["train"]:
            splits["train"], splits["val"] = hold_aside(splits["train"], self.holdout, self.split_seed)
        return splits

    @cached_property
    def spec(self) -> Spec:
        self.check("train", "val", "test")
        return self.make_spec()

    def random(self, recipe: Recipe) -> Random:
        """Randomness for `collate`: new in each epoch, fixed in evaluation, and the same in any batch or process."""
        return Random(recipe.id if self._epoch is None else f"{self.seed} {self._epoch} {recipe.id}")

    @property
    def process(self) -> tuple[int, int]:
        """This process's rank, and the number of processes."""
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)

    # How a trained model meets data

    def adopt(self, spec: Spec) -> None:
        """Make batches for a model that is already trained."""
        self.spec = spec

    def use(self, recipes: list[Recipe], device: torch.device) -> None:
        """Take these recipes, in place of the corpus at `path`, as the test split."""
        recipes = [self.usable(recipe) for recipe in recipes]
        self.corpus = Corpus(Path("the input"), recipes)
        self.splits = {"train": [], "val": [], "test": recipes}
        self.needs_answers, self.device = False, device

    def test_all_if_unseen(self) -> None:
        """A corpus without splits of which the model has seen nothing is all test data."""
        recipes = self.corpus.recipes
        if not has_splits(self.corpus) and self.trained_on.isdisjoint(map(fingerprint, recipes)):
            self.splits = {"train": [], "val": [], "test": recipes}

    def check(self, *splits: str) -> None:
        for split in splits:
            recipes = self.splits[split]
            if not recipes and split != "val":
                raise UserError(f"{self.corpus.path}: no recipe is in the {split} split. Add some, or give no splits.")
            for recipe in recipes:
                if lacking := self.lacks(recipe, self.needs_answers):
                    raise UserError(f"{self.corpus.path}: the recipe '{recipe.id}' lacks {lacking}.")
            scored = recipes if split != "train" and self.needs_answers and self.trained_on else []
            if seen := [recipe.id for recipe in scored if fingerprint(recipe) in self.trained_on]:
                raise UserError(f"The model was trained on {some(seen)}, which are in {split} here. Remove them.")

    # What Lightning calls

    def setup(self, stage: str) -> None:
        if self.trainer:
            self.device = self.trainer.strategy.root_device
        if splits := [split for split in _SPLITS_OF_STAGE[stage] if split not in self._ready]:
            self.check(*splits)
            self.prepare([recipe for split in splits for recipe in self.splits[split]])
            self._ready.update(splits)

    def train_dataloader(self) -> DataLoader[B]:
        terms = [self.loss_terms(recipe) for recipe in self.splits["train"]]

        def batches(epoch: int) -> list[list[int]]:
            random = Random(f"{self.seed} {epoch}")
            order = [position for position, count in enumerate(terms) if count]
            random.shuffle(order)
            return self.training_batches(order, random)

        return self._loader("train", TrainingShares(batches, terms, *self.process, self.first_epoch))

    def val_dataloader(self) -> DataLoader[B]:
        return self._loader("val", evaluation_shares(self.evaluation_batches(self.splits["val"]), *self.process))

    def test_dataloader(self) -> DataLoader[B]:
        return self._loader("test", evaluation_shares(self.evaluation_batches(self.splits["test"]), *self.process))

    predict_dataloader = test_dataloader

    def _loader(self, split: str, shares: Iterable[Share]) -> DataLoader[B]:
        return DataLoader(
            _Batches(partial(self._batch, split)),
            batch_size=None,
            sampler=shares,
            num_workers=self.num_workers,
            pin_memory=self.device.type == "cuda",
            generator=torch.Generator(),  # or else each new iterator would draw from the model's random stream
        )

    def _batch(self, split: str, share: Share) -> B:
        self._epoch = share.epoch
        batch = self.collate([self.splits[split][position] for position in share.recipes], share.epoch is not None)
        batch.recipes, batch.weight = share.recipes, share.weight
        return batch


class _Batches(Dataset[B]):
    def __init__(self, make: Callable[[Share], B]) -> None:
        self.make = make

    def __getitem__(self, share: Share) -> B:
        return self.make(share)


def in_batches(positions: list[int], size: int) -> list[list[int]]:
    return [positions[start : start + size] for start in range(0, len(positions), size)]
