"""A batch as the papers' networks take it: tensors only, and if asked, filled up to the sizes of a `Room`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.nn.packing import Places, counting, on_device, owners
from lightning_gsir.nn.procedures import Procedures


class Room(NamedTuple):
    """How many there are of each thing in a batch."""

    steps: int
    pictures: int
    tokens: int
    step_ingredients: int
    step_steps: int
    # A compiled network is made for one value of each of the following.
    recipes: int
    ingredients: int
    name_tokens: int
    most_steps: int
    longest_clip: int
    longest_text: int
    longest_list: int

    @staticmethod
    def needed_by(batch: Procedures) -> "Room":
        steps, lists = batch.step_counts, batch.ingredient_counts
        rows = batch.steps, len(batch.pictures), len(batch.tokens), steps @ lists, steps @ steps
        longest = (lengths.max(initial=1) for lengths in (steps, batch.clip_lengths, batch.text_lengths, lists))
        return Room(*map(int, (*rows, len(steps), lists.sum(), len(batch.names), *longest)))

    @property
    def rows(self) -> int:
        """Of the steps' sequences, which is what a network's time goes by."""
        return 2 * self.steps + self.pictures + self.step_ingredients + self.tokens

    def holds(self, other: "Room") -> bool:
        return all(own >= needed for own, needed in zip(self, other, strict=True))


def rooms_for(needs: Sequence[Room], count: int) -> list[Room]:
    """At most `count` rooms, smallest first, that hold these batches with little filler."""
    by_size, fixed = np.array(sorted(needs, key=lambda room: room.rows)), Room._fields.index("recipes")
    by_size[:, fixed:] = by_size[:, fixed:].max(0)
    groups = np.array_split(by_size, min(count, len(needs)))
    return sorted({Room(*group.max(0).tolist()) for group in groups}, key=lambda room: room.rows)


@dataclass
class Arrangement:
    pictures: Tensor
    tokens: Tensor
    names: Tensor
    steps: Places  # in their recipes
    clips: Places  # of `pictures`, in their steps
    texts: Places  # of `tokens`, in their steps
    ingredients: Places  # in their recipes
    spellings: Places  # of `names`, in their ingredients
    step_ingredients: Places  # in each step, a row for every ingredient of its recipe
    step_steps: Places  # in each step, a row for every step of its recipe

    @staticmethod
    def of(batch: Procedures, room: Room | None = None) -> "Arrangement":
        room, recipe = room or Room.needed_by(batch), batch.step_recipes
        tables = [  # the sequences' lengths; then how many sequences, rows and slots there are to be
            (batch.step_counts, room.recipes, room.steps, room.most_steps),
            (batch.clip_lengths, room.steps, room.pictures, room.longest_clip),
            (batch.text_lengths, room.steps, room.tokens, room.longest_text),
            (batch.ingredient_counts, room.recipes, room.ingredients, room.longest_list),
            (batch.name_lengths, room.ingredients, room.name_tokens, 0),  # they are never padded
            (batch.ingredient_counts[recipe], room.steps, room.step_ingredients, room.longest_list),
            (batch.step_counts[recipe], room.steps, room.step_steps, room.most_steps),
        ]
        arrays = []
        for lengths, count, rows, _ in tables:
            arrays += [_filled(lengths, count), _filled(owners(lengths), rows, count), _filled(counting(lengths), rows)]
        whole = on_device(np.concatenate(arrays), batch.tokens)  # one transfer, where each takes longer than its bytes
        sent = iter(torch.ops.aten.split_with_sizes_copy(whole, [len(array) for array in arrays]))
        places = [Places(next(sent), next(sent), next(sent), longest) for *_, longest in tables]
        contents = (batch.pictures, room.pictures), (batch.tokens, room.tokens), (batch.names, room.name_tokens)
        pictures, tokens, names = (
            F.pad(x, (0, 0) * (x.dim() - 1) + (0, rows - len(x))) if rows > len(x) else x for x, rows in contents
        )
        return Arrangement(pictures, tokens, names, *places)

    def varying(self) -> list[Tensor]:
        """The tensors whose lengths differ between the rooms of `rooms_for`."""
        in_steps = self.clips, self.texts, self.step_ingredients, self.step_steps
        indexes = [tensor for places in in_steps for tensor in (places.lengths, places.owner, places.slot)]
        return [self.pictures, self.tokens, self.steps.owner, self.steps.slot, *indexes]


def _filled(array: np.ndarray, length: int, value: int = 0) -> np.ndarray:
    return np.concatenate([array, np.full(length - len(array), value)])
