"""The features that densecap (Zhou et al. 2018) published for YouCook2 and ActivityNet, and MART uses."""

import csv
import math
from pathlib import Path

from lightning_gsir import limits
from lightning_gsir.datasets.join.by_id import FilesById
from lightning_gsir.errors import UserError
from lightning_gsir.files import read_text
from lightning_gsir.schema import Features

ENCODER = "densecap/resnet200+bn-inception"
SAMPLING_SECONDS = 0.5


class DensecapFeatures:
    """The matrices `{id}_resnet` and `{id}_bn`, and the file that says how long their rows last."""

    def __init__(self, matrices: FilesById, durations: Path) -> None:
        self.matrices, self.durations = matrices, durations
        self._lengths = _read_durations(durations)

    @staticmethod
    def are_among(matrices: FilesById) -> bool:
        return any(name.endswith("_resnet") for name in matrices.names)

    def of(self, video: str, activitynet: bool) -> Features:
        appearance, motion = (self.matrices.named(f"{video}_{kind}") for kind in ("resnet", "bn"))
        if video not in self._lengths:
            raise UserError(f"{self.durations}: no line for the video '{video}'.")
        fps = 1 / row_seconds(*self._lengths[video], activitynet)
        return Features(path=appearance, more_columns=[motion], fps=fps, encoder=ENCODER, clip_rule="densecap")


def row_seconds(seconds: float, frames: float, activitynet: bool = False) -> float:
    """A row lasts a whole number of frames, near half a second. The two data sets were rounded differently."""
    if activitynet:
        stride = max(int(frames / max(int(seconds), 1) * SAMPLING_SECONDS), 1)
    else:
        stride = math.ceil(frames / seconds * SAMPLING_SECONDS)
    return seconds * stride / frames


def _read_durations(path: Path) -> dict[str, tuple[float, float]]:
    lengths: dict[str, tuple[float, float]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.rstrip(",; \t")
        if not line or (not lengths and "duration" in line.lower()):  # YouCook2's own file has a header
            continue
        try:
            video, *numbers = next(csv.reader([line], delimiter=max(";\t,", key=line.__contains__)))
            seconds, frames = (float(number.replace(",", ".")) for number in numbers)
        except (ValueError, csv.Error):
            raise UserError(f"{path}, line {number}: expected id,seconds,frames, as in a1b2,241.6,7243.") from None
        if not (0.1 <= seconds <= limits.SECONDS and 1 <= frames <= 1000 * seconds):
            raise UserError(f"{path}, line {number}: {frames:g} frames in {seconds:g} s is no video. Mend the line.")
        lengths[video.strip()] = seconds, frames
    return lengths
