"""What a generator's network is given."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from lightning_gsir.nn.packing import counting, on_device, owners
from lightning_gsir.text.tokenizers import PAD


@dataclass
class Procedures:
    """Recipes without padding: tensors run through all steps of all recipes, and numpy arrays count their rows."""

    step_counts: np.ndarray  # (recipes,)
    times: Tensor  # (steps, 2): start and end as shares of the recipe's time; even shares where it has no times
    clip_lengths: np.ndarray  # (steps,): all zero when blind
    pictures: Tensor  # (clip rows, width)
    ingredient_counts: np.ndarray  # (recipes,)
    name_lengths: np.ndarray  # (ingredients,)
    names: Tensor  # (tokens of all ingredients,)
    text_lengths: np.ndarray  # (steps,): all zero outside training
    tokens: Tensor  # (tokens of all steps,): BOS, words, EOS
    name_vectors: Tensor | None = None  # (ingredients, width): in the pictures' space, if their encoder reads text

    @property
    def steps(self) -> int:
        return len(self.clip_lengths)

    @property
    def step_numbers(self) -> np.ndarray:
        """(steps,): each step's place in its recipe, from 0."""
        return counting(self.step_counts)

    @property
    def step_recipes(self) -> np.ndarray:
        return owners(self.step_counts)

    def targets(self) -> Tensor:
        """The token that follows each of `tokens`, and PAD after a step's last."""
        following = self.tokens.roll(-1)
        return following.index_fill(0, on_device(self.text_lengths.cumsum() - 1, following), PAD)
