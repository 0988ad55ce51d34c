"""What is said in videos, by a Whisper model and through the cache."""

import gc
import re
import shutil
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter

from lightning_gsir.console import note, progress
from lightning_gsir.errors import UserError, some
from lightning_gsir.features.listening.transcript import Transcript
from lightning_gsir.files import cache_folder, read_json, visible_files, write_json
from lightning_gsir.identity import bytes_identity, content_identity, digest
from lightning_gsir.schema import Recipe
from lightning_gsir.text.language import languages_of, stated_language
from lightning_gsir.video.sound import sound_tracks

if TYPE_CHECKING:
    import torch

    from lightning_gsir.features.listening.whisper import Recognised, Whisper

DEFAULT_MODEL = "openai/whisper-small"
FORMAT = 1  # raise it when the same model would give other lines
_SIZE = re.compile(r"(?:whisper-)?((?:tiny|base|small|medium)(?:\.en)?|large(?:-v[23])?|large-v3-turbo)")


def transcribe(
    recipes: list[Recipe],
    model: str = DEFAULT_MODEL,
    device: str | None = None,
    language: str | None = None,
    cache: Path | None = None,
) -> list[Recipe]:
    """Copies with the `speech` of their videos, and its `language`. A recipe with no video stays as it is.

    The language is found from the sound unless it is given. A recipe that is written in another keeps its own.
    """
    videos = [Path(recipe.video) for recipe in recipes if recipe.video]
    with closing(Transcriber(model, device, language, cache)) as transcriber:
        transcripts = transcriber.transcripts(videos)
    heard = [_with_speech(r, transcripts[Path(r.video)]) if r.video else r.model_copy() for r in recipes]
    for video, transcript in transcripts.items():
        if transcript.track is not None and transcript.lines:
            note(f"{video}: has several sound tracks; the speech is from number {transcript.track + 1}.")
        if times := [f"{seconds:.0f} s" for seconds in transcript.unclear]:
            note(f"{video}: could not make out the voice at {some(times)}. A larger model may.")
    spoken = ((recipe, transcripts[Path(recipe.video)].language) for recipe in heard if recipe.video)
    if others := [f"{r.id} ({said})" for r, said in spoken if said and _base(said) != _base(r.language)]:
        note(f"Spoken in another language than they are written in, which stays their `language`: {some(others)}.")
    return heard


def _with_speech(recipe: Recipe, transcript: Transcript) -> Recipe:
    heard = recipe.model_copy(update={"speech": [line.model_copy() for line in transcript.lines]})
    if (spoken := transcript.language) and languages_of([recipe]) in ([], [_base(spoken)]):
        has_region = _base(recipe.language) == spoken
        heard.language = recipe.language if has_region else spoken
    return heard


def _base(language: str) -> str:
    return re.split("[-_]", language.lower())[0]


def model_name(name: str) -> str:
    """`base` is `openai/whisper-base`, and `turbo` is `openai/whisper-large-v3-turbo`. A folder of that name wins."""
    if name and (folder := Path(name).expanduser()).joinpath("config.json").is_file():
        return str(folder.resolve())
    size = _SIZE.fullmatch("large-v3-turbo" if name == "turbo" else name)
    return f"openai/whisper-{size[1]}" if size else name


class Transcriber:
    """Loads the model, and torch, only for sound that is not in the cache."""

    def __init__(self, model: str, device: str | None, language: str | None, cache: Path | None) -> None:
        self._model, self._asked_device, self._root = model_name(model), device, cache or cache_folder()
        self._language = language and stated_language(language)
        if language and not self._language:
            raise UserError(f"'{language}' names no language. Give a code or a name, such as ja or Japanese.")
        weights = [content_identity(file, self._root) for file in visible_files(Path(self._model))]
        identity = digest(weights if Path(self._model).is_absolute() else self._model, self._language)
        self._folder = self._root / "speech" / f"{FORMAT}-{identity[:16]}"

    def transcripts(self, videos: Sequence[Path]) -> dict[Path, Transcript]:
        checked = progress(dict.fromkeys(videos), "Reading files", delay=2)  # a new video is hashed whole
        entries = {video: self._entry(video) for video in checked if sound_tracks(video)}
        missing = [video for video, entry in entries.items() if not entry.is_file()]
        for video in progress(missing, "Listening to videos") if len(missing) > 1 else missing:
            self._listen(video, entries[video], show_progress=len(missing) == 1)
        return {video: Transcript(**read_json(entries[video]) if video in entries else {}) for video in videos}

    def close(self) -> None:
        """Make room for the models that come next. This one refers to itself, so it would stay for long."""
        if vars(self).pop("_whisper", None):
            gc.collect()

    def _entry(self, video: Path) -> Path:
        return self._folder / f"{content_identity(video, self._root)}.json"

    def _listen(self, video: Path, entry: Path, show_progress: bool) -> None:
        from lightning_gsir.features.listening.listen import Listener
        from lightning_gsir.features.listening.whisper import batch_size

        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_suffix(".lock")):  # another process may have a copy of the same video
            if not entry.is_file():
                recognise = partial(self._recognise, unfinished := entry.with_suffix(""))
                listener = Listener(video, recognise, batch_size(self._device), self._language, show_progress)
                write_json(entry, listener.transcript(sound_tracks(video)).model_dump(exclude_defaults=True))
                shutil.rmtree(unfinished, ignore_errors=True)

    def _recognise(self, unfinished: Path, sounds: Sequence[np.ndarray], language: str | None) -> "Recognised":
        """Each batch is kept until its video is done, so that a stopped run goes on in the middle of a long one."""
        from lightning_gsir.features.listening.whisper import Recognised

        file = unfinished / f"{digest(language, *(bytes_identity(sound.tobytes()) for sound in sounds))}.json"
        if not file.is_file():
            write_json(file, self._whisper.recognise(sounds, language))
        return TypeAdapter(Recognised).validate_python(read_json(file))

    @cached_property
    def _device(self) -> "torch.device":
        import torch

        from lightning_gsir.nn.devices import best_device

        return torch.device(self._asked_device) if self._asked_device else best_device()

    @cached_property
    def _whisper(self) -> "Whisper":
        from lightning_gsir.features.listening.whisper import Whisper

        return Whisper(self._model, self._device)
