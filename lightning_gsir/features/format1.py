"""The cache of version 0.3.0, which knew a file by its place and dates. What is still right in it is taken over."""

import os
from contextlib import suppress
from pathlib import Path

from lightning_gsir.features.encoder_identity import defining_files
from lightning_gsir.files import read_json
from lightning_gsir.identity import digest, file_identity
from lightning_gsir.video.container import opened
from lightning_gsir.video.display import is_hdr, is_mirrored
from lightning_gsir.video.index import recordings
from lightning_gsir.video.kinds import is_video

_BLOCK_SECONDS = 32
_SECONDS_PAST_THE_END = 1  # a time that late was allowed, and may lie in a further block


def format1_folder(features: Path, readable_name: str, encoder: str) -> Path | None:
    identity = digest(encoder, *map(file_identity, defining_files(encoder)))
    return folder if (folder := features / f"{readable_name}-1-{identity[:12]}").is_dir() else None


def format1_blocks(folder: Path, file: Path) -> dict[int, Path]:
    """The blocks that were computed from `file` as it is now, by number, unless it was decoded wrongly then."""
    identity = file_identity(file)
    stem = folder / identity[:2] / identity
    was_video = (duration := Path(f"{stem}-duration.json")).is_file()
    last = int((read_json(duration) + _SECONDS_PAST_THE_END) // _BLOCK_SECONDS) if was_video else 0
    blocks = {number: path for number in range(last + 1) if (path := Path(f"{stem}-{number}.npy")).is_file()}
    if blocks and (_was_misread(file) if was_video else is_video(file)):  # an animation was taken for a photo
        return {}
    return blocks


def take_over(old: Path, new: Path) -> None:
    """A hard link takes no room and leaves the old cache whole. Where none can be made, the old file is read."""
    with suppress(OSError):
        new.parent.mkdir(parents=True, exist_ok=True)
        os.link(old, new)


def _was_misread(video: Path) -> bool:
    """A late start or a variable rate is not among these: it made the duration wrong, which is never taken over."""
    if any(recording.stretch or recording.has_empty_packets for recording in recordings(video)):
        return True
    with opened(video) as (container, stream):
        frame = next(container.decode(stream), None)
        return frame is None or is_hdr(frame) or is_mirrored(frame)
