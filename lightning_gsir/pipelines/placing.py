"""Placing a recipe's steps in one video: with an aligner's run, or with none."""

from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from lightning_gsir.console import note, progress
from lightning_gsir.datasets.placed import with_times
from lightning_gsir.errors import UserError
from lightning_gsir.features.clues import Clues, in_rows, rows_for
from lightning_gsir.features.said import said_like
from lightning_gsir.features.seen import FrameJudge
from lightning_gsir.features.sentences import DEFAULT_MODEL, MULTILINGUAL_MODEL, SentenceEncoder
from lightning_gsir.features.siglip import SiglipEncoder
from lightning_gsir.features.speech_rows import SpeechRows
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.modules.aligner.lattice import place
from lightning_gsir.modules.aligner.untrained import untrained_potentials
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.pipelines.video_speech import with_speech
from lightning_gsir.schema import Recipe
from lightning_gsir.text.language import languages_of
from lightning_gsir.text.recipe_text import as_recipe
from lightning_gsir.video.frames import read_frames
from lightning_gsir.video.quality import Flaws, flaws
from lightning_gsir.video.rows import row_count, row_times

_FPS, _MOST_FPS = 2.0, 30.0
_MOST_FRAMES = 600  # that are looked at, however long the video


def recipe_in(video: Recipe, text: str | Path | Recipe) -> Recipe:
    """The recipe of `text`, with this video in place of any that it had."""
    recipe = as_recipe(text)
    if not recipe.steps or not all(step.text for step in recipe.steps):
        raise UserError(f"Recipe '{recipe.id}' lacks the text of its steps, which are to be found in the video.")
    of_video = {"id": video.id, "video": video.video, "duration": video.duration}
    recipe = recipe.model_copy(update={**of_video, "features": None, "speech": []}, deep=True)
    for step in recipe.steps:
        step.start = step.end = step.image = None
    return recipe


class Frames:
    """The frames of a recipe's video that are looked at: two or more for each step and change."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        needed, duration = 2 * max(len(recipe.changes), len(recipe.steps)), recipe.duration or 0
        if needed > _MOST_FPS * duration:
            steps = len(recipe.steps)
            raise UserError(f"{recipe.video}: {duration:g} s are too short for {steps} steps. Check the files.")
        self._recipe, self.device = recipe, device
        self.fps = min(max(_FPS, needed / duration), max(_MOST_FRAMES, needed) / duration)
        self.times = row_times(range(row_count(duration, self.fps)), self.fps)

    def features(self, encoder: str) -> np.ndarray:
        store = FeatureStore([self._recipe], encoder, self.fps)
        store.prepare(timelines=[self._recipe], device=self.device)
        return store.timeline(self._recipe)[0]

    @cached_property
    def flaws(self) -> Flaws:
        frames = read_frames(Path(str(self._recipe.video)), self.times)
        return flaws(progress(frames, "Looking for flaws", len(self.times), delay=5))

    @cached_property
    def siglip(self) -> np.ndarray:
        return self.features(SiglipEncoder.name)

    @cached_property
    def judge(self) -> FrameJudge:
        return FrameJudge(SiglipEncoder().encode_text)

    @cached_property
    def seen(self) -> np.ndarray | None:
        """(steps, frames) log odds by SigLIP, if it reads the steps' language."""
        if not SiglipEncoder().reads([self._recipe.language]):
            return None
        return self.judge.log_odds([step.text or "" for step in self._recipe.steps], self.siglip)

    def within(self, start: float | None, end: float | None) -> range | None:
        """Those whose middle lies in this span, or else the one at its middle."""
        if start is None or end is None:
            return None
        middle = min(int((start + end) / 2 * self.fps), len(self.times) - 1)
        return range(min(round(start * self.fps), middle), max(min(round(end * self.fps), len(self.times)), middle + 1))


def placed_untrained(recipe: Recipe, frames: Frames, speech: str | Path | None, whisper: str) -> Recipe:
    """By SigLIP, and by what is said, if anything is."""
    heard = with_speech(recipe.model_copy(update={"steps": [], "changes": []}), speech, whisper, frames.device)
    if frames.seen is None and not heard.speech:
        raise UserError(
            f"The text is in '{recipe.language}', SigLIP reads English, and the video has no speech to go by. "
            "Give a run as --run_dir."
        )
    count, texts = len(frames.times), [step.text or "" for step in recipe.steps]
    clues = Clues(len(texts), rows_for(len(texts), count, count), count / frames.fps)
    if frames.seen is not None:
        clues.seen, clues.pictures = in_rows(frames.seen, clues.rows), in_rows(frames.siglip.T, clues.rows).T
    if heard.speech:
        name = DEFAULT_MODEL if languages_of([recipe, heard]) == ["en"] else MULTILINGUAL_MODEL
        (reader := SpeechRows(name)).prepare([heard], frames.device)
        vectors, grid = SentenceEncoder(name).encode_text(texts), (clues.rows, clues.rows / clues.seconds)
        clues.said = torch.from_numpy(said_like(texts, vectors, *reader.read(heard), *grid))
    steps = [placement.as_step(clues.seconds / clues.rows) for placement in place(untrained_potentials(clues))]
    return with_times(recipe.model_copy(update={"speech": heard.speech}), steps, recipe.duration or 0)


def placed_by_run(aligner: Predictor, recipe: Recipe, speech: str | Path | None, whisper: str) -> Recipe:
    if aligner.spec.hears:
        heard = with_speech(recipe.model_copy(update={"steps": [], "changes": []}), speech, whisper, aligner.device)
        if not (heard.speech or aligner.spec.sees):
            raise UserError(f"{aligner.path}: reads only speech, and {recipe.video} has none. Leave out the run.")
        recipe = recipe.model_copy(update={"speech": heard.speech})
    elif speech not in (None, "none"):
        note(f"This model was trained without speech, so {speech} is not read.")
    return aligner.predict([recipe], **aligner.own_features())[0]
