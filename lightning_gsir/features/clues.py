"""All that an aligner is told of one video and its steps' text, on one grid of rows."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

ROWS_A_STEP = 12
_MOST_CELLS = 2_000_000  # steps times rows


@dataclass
class Clues:
    """What the video has not, or no encoder can judge, is `None`."""

    steps: int
    rows: int
    seconds: float  # that the rows cover
    seen: Tensor | None = None  # (steps, rows), from `FrameJudge.log_odds`
    said: Tensor | None = None  # (measures, steps, rows), from `said_like`
    pictures: Tensor | None = None  # (rows, width) features
    talk: Tensor | None = None  # (rows, width), from `SpeechRows.timeline`
    texts: Tensor | None = None  # (steps, width) sentence vectors

    def in_order(self, order: list[int]) -> Self:
        """With the steps in another order."""
        by_step = {"seen": self.seen, "said": self.said, "texts": self.texts}
        dimensions = {"seen": 0, "said": 1, "texts": 0}
        moved = {
            name: own.index_select(dimensions[name], torch.tensor(order, device=own.device))
            for name, own in by_step.items()
            if own is not None
        }
        return replace(self, **moved)  # type: ignore[arg-type]


def rows_for(steps: int, wanted: float, frames: int | None = None) -> int:
    """About as many as `wanted`, but enough for each step, and not too many for memory. A frame is split evenly."""
    rows = max(min(max(round(wanted), ROWS_A_STEP * steps), _MOST_CELLS // steps), 2 * steps)
    return frames * math.ceil(rows / frames) if frames and rows > frames else rows


def in_rows(frames: np.ndarray, rows: int) -> Tensor:
    """(channels, frames) to (channels, rows), each row the mean of the frames that it overlaps."""
    channels_last = torch.from_numpy(frames).T[None, None].permute(0, 3, 1, 2)  # which pools many times as fast
    return adaptive_avg_pool2d(channels_last, (1, rows))[0, :, 0]
