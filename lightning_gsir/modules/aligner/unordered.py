"""Steps that may come in any order. Each gets a picture, or a stretch of the video, of its own."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor
from torch.nn.functional import adaptive_max_pool1d

_STRETCHES_A_STEP = 4


def one_to_one(fits: np.ndarray) -> list[int]:
    """For each line of `fits` (steps, pictures), a column of its own, such that the chosen fits add up to most."""
    return linear_sum_assignment(fits, maximize=True)[1].tolist()


def order_shown(fits: Tensor) -> list[int]:
    """The steps in the order in which the video seems to have them, from `fits` (steps, rows)."""
    stretches = adaptive_max_pool1d(fits.float().cpu(), _STRETCHES_A_STEP * len(fits))
    return np.argsort(one_to_one(stretches.numpy())).tolist()
