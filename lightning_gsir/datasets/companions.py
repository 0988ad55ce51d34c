"""The files that lie beside a video and belong to it: subtitles and thumbnails."""

import re
from collections import defaultdict
from pathlib import Path

from lightning_gsir.datasets.cues.elan import linked_names
from lightning_gsir.datasets.subtitles import SUBTITLE_SUFFIXES, holds_cues
from lightning_gsir.files import folded_name
from lightning_gsir.text.language import stated_language

_THUMBNAIL_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".avif")
_THUMBNAIL_WORD = re.compile(r"(?:^|[-_. ])(?:thumb(?:nail)?|poster|cover|folder|fanart|\w{0,6}default)$")


class Companions:
    """`salad.srt`, `salad.en.vtt` and `salad.mp4.jpg` all belong to `salad.mp4`, in any letter case."""

    def __init__(self, videos: list[Path]) -> None:
        self._videos: dict[tuple[Path, str], list[Path]] = defaultdict(list)
        for video in videos:
            for name in (video.name, video.stem):
                self._videos[video.parent, folded_name(name)].append(video)
        self._folders = {video.parent for video in videos}

    def videos_of(self, file: Path) -> list[Path]:
        """Those with the longest name that the file's starts with, or else those that an ELAN file links."""
        parts = file.name.split(".")
        for length in range(len(parts) - 1, 0, -1):
            if videos := self._named(file, ".".join(parts[:length])):
                return videos
        links = linked_names(file) if file.suffix.lower() == ".eaf" else []
        return [video for name in links for video in self._named(file, name)][:1]

    def subtitles(self, files: list[Path]) -> dict[Path, list[Path]]:
        """Each video's subtitle files. One that has none takes a transcript or a list of chapters instead."""
        found = defaultdict(list)
        for file in files:
            for video in self.videos_of(file) if file.suffix.lower() in SUBTITLE_SUFFIXES else []:
                found[video].append(file)
        for file in files:
            for video in self.videos_of(file) if file.suffix.lower() not in SUBTITLE_SUFFIXES else []:
                if video not in found and holds_cues(file):
                    found[video].append(file)
        return found

    def is_thumbnail(self, photo: Path) -> bool:
        if photo.suffix.lower() not in _THUMBNAIL_SUFFIXES or photo.parent not in self._folders:
            return False
        name = _THUMBNAIL_WORD.sub("", photo.stem.lower())
        return bool(not name or self._named(photo, photo.stem) or self._named(photo, name))

    def _named(self, file: Path, name: str) -> list[Path]:
        return self._videos.get((file.parent, folded_name(name)), [])


def language_in_name(file: Path, video: Path | None) -> str | None:
    """As in `salad.ja.srt` and `salad.mp4.pt-BR.forced.vtt`."""
    own = video and folded_name(file.name).startswith(folded_name(video.stem))
    parts = file.stem.split(".")[video.stem.count(".") + 1 if video and own else 1 :]
    others = [part for part in parts if not video or f".{part}".lower() != video.suffix.lower()]
    return next(filter(None, map(stated_language, others)), None)
