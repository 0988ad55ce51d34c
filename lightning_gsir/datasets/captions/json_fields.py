"""What the JSON files of the captioning benchmarks share: videos by id, and the fields of their entries."""

from collections import defaultdict
from difflib import get_close_matches
from functools import lru_cache
from pathlib import Path
from typing import Any

from lightning_gsir.errors import UserError
from lightning_gsir.files import read_json

_WRAPPERS = ("results", "database", "annotations")  # a field that holds the videos, beside others such as `version`
_OTHER_NAMES = {
    "sentence": ("caption", "text"),
    "sentences": ("captions",),
    "timestamp": ("segment",),
    "video_id": ("image_id",),
    "start": ("start_time",),
    "end": ("end_time",),
}


class Videos(dict[str, Any]):
    """A JSON object that keeps, in `pairs`, the entries whose name is repeated."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def read_videos(path: Path) -> list[tuple[str, Any]]:
    """Each video's id and entry, repeats included, from a field such as `results` or else from the top of the file."""
    top = read_json(path, object_pairs_hook=Videos)
    if isinstance(top, Videos):
        top = next((value for name, value in top.pairs if name.strip().lower() in _WRAPPERS), top)
    if isinstance(top, list) and all(isinstance(entry, dict) for entry in top):
        return _by_video(top, path)
    if not isinstance(top, Videos):
        raise UserError(f'{path}: expected an object of videos by id, as in {{"results": {{"ID": ...}}}}.')
    return [(name.strip(), entry) for name, entry in top.pairs]


def _by_video(captions: list[Any], path: Path) -> list[tuple[str, Any]]:
    """COCO's form: one list of captions, each of which names its video. Those without times are plain texts."""
    videos = defaultdict(list)
    for number, caption in enumerate(captions, 1):
        values = fields(caption, f"{path}, caption {number}", ("video_id", "sentence"), ("timestamp", "start"))
        timed = "timestamp" in values or "start" in values
        videos[str(values["video_id"]).strip()].append(caption if timed else values["sentence"])
    return list(videos.items())


def fields(entry: Any, where: str, required: tuple[str, ...] = (), optional: tuple[str, ...] = ()) -> dict[str, Any]:
    """An object's fields under their usual lower-case names. Published files have others, which are passed over."""
    if not isinstance(entry, dict):
        raise UserError(f"{where}: expected an object with {' and '.join(map(repr, required or optional))}.")
    values = {name.strip().lower(): value for name, value in entry.items()}
    for name in (name for name in required + optional if name not in values):
        spellings = (name, *_OTHER_NAMES.get(name, ()))
        if other := next((other for other in spellings if other in values), None):
            values[name] = values[other]
        elif near := _misspelling(spellings, frozenset(values).difference(required, optional)):
            raise UserError(f"{where}: unknown field '{near[0]}'. Did you mean '{near[1]}'?")
        elif name in required:
            raise UserError(f"{where}: no '{name}'. Add it.")
    return values


@lru_cache
def _misspelling(names: tuple[str, ...], others: frozenset[str]) -> tuple[str, str] | None:
    return next(((near, name) for name in names for near in get_close_matches(name, others, n=1, cutoff=0.8)), None)


def timed_step(sentence: Any, times: Any, where: str) -> dict[str, Any]:
    if times is not None and not (isinstance(times, list) and len(times) == 2):
        raise UserError(f"{where}: a step's times must be [start, end], in seconds.")
    start, end = times or (None, None)
    return {"text": sentence.strip() if isinstance(sentence, str) else sentence, "start": start, "end": end}
