"""What the trained step finders do to a video's rows before their networks read them."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.datamodules.segments import UNKNOWN_CLASS

_DRIFT_ROWS = (2, 8)  # how long the quicker and the slower drift stay alike


def centre(timeline: Tensor) -> Tensor:
    """Less its mean, which takes the kitchen out, and with a mean square of one."""
    rows = timeline - timeline.mean(0)
    return rows / rows.square().mean().sqrt().clamp(min=1e-12)


def random_speed(most: float, generator: torch.Generator | None = None) -> float:
    """A factor between e^-most and e^most."""
    return math.exp(most * (2 * torch.rand((), generator=generator).item() - 1))


def steps_of_rows(rows: int, steps: Tensor) -> Tensor:
    """For each row, the number of the last step that covers its middle, from 1; or 0. `steps` are in rows."""
    middles = torch.arange(rows, device=steps.device)[:, None] + 0.5
    numbers = torch.arange(1, len(steps) + 1, device=steps.device)
    return (((steps[:, 0] <= middles) & (middles < steps[:, 1])) * numbers).amax(1)


def classes_of_rows(rows: int, steps: Tensor, classes: Tensor) -> Tensor:
    """0 for background, then each class's index plus one. A step of no known class keeps `UNKNOWN_CLASS`."""
    return F.pad(torch.where(classes == UNKNOWN_CLASS, classes, classes + 1), (1, 0))[steps_of_rows(rows, steps)]


def with_mistakes(timeline: Tensor, steps: Tensor, strength: float) -> Tensor:
    """Adds noise that no mean over a step removes, and that varies just as the video's own rows do.

    An encoder errs on a new video in this way: for seconds or a whole step, one thing looks a little like another.
    A network that never meets such errors trusts single rows, and learns nothing from their context.
    """
    rows, around_mean = len(timeline), timeline - timeline.mean(0)

    def looks(count: int) -> Tensor:
        return torch.randn(count, rows, device=timeline.device) @ around_mean / math.sqrt(rows)

    noise = looks(len(steps) + 1)[steps_of_rows(rows, steps)]
    for lasting in _DRIFT_ROWS:
        noise = noise + F.interpolate(looks(rows // lasting + 2).T[None], rows, mode="linear")[0].T
    return timeline + 2 * strength * torch.rand(()).item() * noise / math.sqrt(1 + len(_DRIFT_ROWS))
