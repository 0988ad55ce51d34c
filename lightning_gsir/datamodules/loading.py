"""A split as a torch data set, and its batches dealt out to processes."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from torch.utils.data import Dataset, DistributedSampler, SequentialSampler

from lightning_gsir.schema import Recipe


class Share(NamedTuple):
    """The recipes that one process takes at one step."""

    positions: Sequence[int]
    epoch: int | None = None  # None outside training
    is_stand_in: bool = False


class RecipeDataset(Dataset[Any]):
    """`dataset[i]` is a `Recipe`. For a loader of your own, pass `collate_fn=dataset.collate`."""

    def __init__(self, data: Any, split: str) -> None:
        self.data, self.split = data, split

    @property
    def recipes(self) -> list[Recipe]:
        return self.data.recipes(self.split)

    def __len__(self) -> int:
        return len(self.recipes)

    def __getitem__(self, index: int | Share) -> Any:
        return index if isinstance(index, Share) else self.recipes[index]

    def collate(self, share: Share | Sequence[Recipe]) -> Any:
        if not isinstance(share, Share):
            positions = {recipe.id: position for position, recipe in enumerate(self.recipes)}
            share = Share([positions[r.id] for r in share], self.data.epoch if self.split == "train" else None)
        return self.data.batch(self.split, share, answers=self.split == "train")


class Shares(DistributedSampler[Share], SequentialSampler):
    """Deals batches out so that more devices do not change the experiment.

    In training each process takes a part of every batch. Otherwise they take whole batches in turn. Lightning would
    replace a sampler of any other kind than these two: under DDP the first, and under `overfit_batches` the second.
    """

    def __init__(self, dataset: RecipeDataset) -> None:
        self.source, self.epoch = dataset, -1  # until Lightning sets it, which may be after it has started the workers

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __iter__(self) -> Iterator[Share]:  # type: ignore[override]
        data = self.source.data
        rank, size = data.process
        if self.source.split == "train":
            epoch = 0 if data.trainer and data.trainer.overfit_batches else max(self.epoch, data.epoch)
            for batch in self._training_batches(epoch):
                mine = batch[len(batch) * rank // size : len(batch) * (rank + 1) // size]
                yield Share(mine or batch[:1], epoch, is_stand_in=not mine)
        else:
            batches = data.evaluation_batches(self.source.recipes)
            for turn in range(rank, -(-len(batches) // size) * size, size):
                yield Share(batches[turn % len(batches)], is_stand_in=turn >= len(batches))

    @cached_property
    def _teaching(self) -> list[int]:
        return [position for position, recipe in enumerate(self.source.recipes) if self.source.data.has_loss(recipe)]

    def _training_batches(self, epoch: int) -> list[list[int]]:
        random, order = Random(f"{self.source.data.seed} {epoch}"), list(self._teaching)
        random.shuffle(order)
        return self.source.data.training_batches(order, random)
