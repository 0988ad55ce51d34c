"""The times in a spreadsheet that only its video can settle: timecodes, frame numbers and the last step's end."""

from pathlib import Path

from lightning_gsir.datasets.spreadsheet.cells import FrameTime
from lightning_gsir.datasets.spreadsheet.media_files import MediaFiles

_SLACK_SECONDS = 1.0


class VideoClock:
    """Opens each video once, and only if it is needed. A `ValueError` says what is wrong and how to mend it."""

    def __init__(self, files: MediaFiles) -> None:
        self._files = files
        self._measured: dict[str, tuple[float, float]] = {}

    def seconds(self, time: FrameTime, video: str | None) -> float:
        rate, duration = self._rate_and_duration(video)
        if not self.reaches(seconds := time.at(rate), video):
            raise ValueError(f"that is {seconds:g} s, and {video} ends at {duration:g} s. Count from its first frame")
        return seconds

    def reaches(self, seconds: float, video: str | None) -> bool:
        return seconds <= self._rate_and_duration(video)[1] + _SLACK_SECONDS

    def end_after(self, start: float, video: str | None) -> float:
        if start > (duration := self._rate_and_duration(video)[1]):
            raise ValueError(f"{video} ends at {duration:g} s, before this step starts. Mend the time")
        return duration

    def _rate_and_duration(self, video: str | None) -> tuple[float, float]:
        if video is None or not (path := Path(self._files.absolute(video))).is_file():
            missing = f"{video} is missing" if video else "the row names none"
            raise ValueError(f"this time takes the video, and {missing}. Give it, or write start and end in seconds")
        if video not in self._measured:
            self._measured[video] = _measure(path)
        return self._measured[video]


def _measure(path: Path) -> tuple[float, float]:
    from lightning_gsir.video.container import opened
    from lightning_gsir.video.frames import video_duration

    with opened(path) as (_, stream):
        return float(stream.average_rate or stream.guessed_rate or 1), video_duration(path)
