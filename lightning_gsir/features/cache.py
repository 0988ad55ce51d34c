"""What one encoder has computed, on disk. Every file is whole or absent, and any number of runs may share them."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from lightning_gsir.features.encoder_identity import LOCAL_WEIGHTS, encoder_identity
from lightning_gsir.features.format1 import format1_blocks, format1_folder, take_over
from lightning_gsir.files import atomic, cache_folder, read_json, write_json
from lightning_gsir.identity import content_identity, digest
from lightning_gsir.video.frames import video_duration

FORMAT = 2  # raise it when decoding, preprocessing or the layout changes
_BLOCK_SECONDS = 32
PHOTO_TIME = 0.0  # a photo is kept like a video of one frame


def block_of(seconds: float) -> int:
    """A cache file holds the frames of one such stretch of a video, so that an interruption loses little."""
    return int(seconds // _BLOCK_SECONDS)


def save_array(path: Path, array: np.ndarray) -> None:
    with atomic(path) as partial:
        np.save(partial, array)


def _readable(encoder: str) -> str:
    return re.sub(r"[^\w.]+", "-", encoder)[-60:].lstrip(".")


def _stamps(times: Sequence[float]) -> np.ndarray:
    return np.rint(np.multiply(times, 1e6)).astype(np.int64)


def _vectors(entry: np.ndarray | None, stamps: np.ndarray) -> np.ndarray | None:
    if entry is None:
        return None
    rows = np.searchsorted(entry["time"], stamps).clip(max=len(entry) - 1)
    return entry["vector"][rows] if (entry["time"][rows] == stamps).all() else None


class FeatureCache:
    """One vector for each content and time, shared by copies of a file and by pictures, clips and timelines."""

    def __init__(self, encoder: str, root: Path | None = None) -> None:
        self._root = root or cache_folder()
        features, name = self._root / "features", "local" if encoder.startswith(LOCAL_WEIGHTS) else _readable(encoder)
        self.folder = features / f"{name}-{FORMAT}-{encoder_identity(encoder, self._root)[:12]}"
        self._old_folder = format1_folder(features, _readable(encoder), encoder)
        self._old_blocks: dict[str, dict[int, Path]] = {}
        self._identities: dict[str, str] = {}
        self._latest: dict[tuple[str, int], np.ndarray | None] = {}  # the next picture is mostly in the same block

    def width(self, compute: Callable[[], int]) -> int:
        return self._remembered(self._kept("width.json"), compute)

    def duration(self, video: str) -> float:
        if not Path(video).is_file():
            return video_duration(Path(video))  # which says what is wrong
        return self._remembered(self._path(video, "duration.json"), lambda: video_duration(Path(video)))

    def missing(self, file: str, times: Sequence[float]) -> list[float]:
        """Those of the ascending `times` that have no vector yet."""
        missing = []
        for block, group in groupby(times, block_of):
            asked = list(group)
            known = set() if (entry := self._entry(file, block)) is None else set(entry["time"].tolist())
            missing += [time for time, stamp in zip(asked, _stamps(asked), strict=True) if stamp not in known]
        return missing

    def get(self, file: str, times: Sequence[float]) -> np.ndarray | None:
        """(times, width) for the ascending `times`, or None if any is missing."""
        parts = []
        for block, group in groupby(times, block_of):
            stamps = _stamps(list(group))
            if (vectors := _vectors(self._latest.get((file, block)), stamps)) is None:
                self._latest = {(file, block): (entry := self._entry(file, block))}
                if (vectors := _vectors(entry, stamps)) is None:
                    return None
            parts.append(vectors)
        return np.concatenate(parts)

    def put(self, file: str, times: Sequence[float], vectors: np.ndarray) -> None:
        """Add frames that lie in one block."""
        entry = np.empty(len(times), [("time", np.int64), ("vector", np.float32, vectors.shape[1:])])
        entry["time"], entry["vector"] = _stamps(times), vectors
        block = block_of(times[0])
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):  # another run may be adding other frames of this block
            if (known := self._entry(file, block)) is not None:
                entry = np.concatenate([known, entry])
            save_array(self._path(file, f"{block}.npy"), entry[np.unique(entry["time"], return_index=True)[1]])

    def receipt(self, frames: Iterable[tuple[str, Sequence[float]]]) -> Path:
        """A file to write once these frames are stored, so that the next run need not read every block to know."""
        asked = ((self._identity(file), np.array(times).tobytes().hex()) for file, times in frames)
        return self.folder / "done" / digest(*asked)

    def has_text(self, text: str) -> bool:
        return self._text_path(text).is_file()

    def text(self, text: str) -> np.ndarray:
        return np.load(self._text_path(text))

    def put_text(self, text: str, vector: np.ndarray) -> None:
        save_array(self._text_path(text), vector)

    def _text_path(self, text: str) -> Path:
        return self._kept(f"text/{digest(text)}.npy")

    def _kept(self, name: str) -> Path:
        """The path of something that has the same name in both formats."""
        path = self.folder / name
        if self._old_folder and not path.is_file() and (old := self._old_folder / name).is_file():
            take_over(old, path)
            return old
        return path

    def _identity(self, file: str) -> str:
        if file not in self._identities:
            self._identities[file] = content_identity(file, self._root)
        return self._identities[file]

    def _path(self, file: str, ending: str) -> Path:
        return self.folder / f"{self._identity(file)[:2]}/{self._identity(file)}-{ending}"

    def _block_path(self, file: str, block: int) -> Path:
        path = self._path(file, f"{block}.npy")
        if not self._old_folder or path.is_file():
            return path
        if file not in self._old_blocks:  # all at once, since they cannot be found after the file has moved
            self._old_blocks[file] = format1_blocks(self._old_folder, Path(file))
            for number, old in self._old_blocks[file].items():
                take_over(old, self._path(file, f"{number}.npy"))
        return self._old_blocks[file].get(block, path)

    def _entry(self, file: str, block: int) -> np.ndarray | None:
        try:
            return np.load(self._block_path(file, block))
        except (FileNotFoundError, EOFError, ValueError):  # absent, or emptied by a power cut: compute it again
            return None

    @staticmethod
    def _remembered(path: Path, compute: Callable[[], Any]) -> Any:
        if path.is_file():
            return read_json(path)
        value = compute()
        with suppress(OSError):  # a cache that is read-only goes without
            write_json(path, value)
        return value
