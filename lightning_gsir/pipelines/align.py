"""A trained aligner at work on a user's video."""

from pathlib import Path

from lightning_gsir.datasets.media import video_recipe
from lightning_gsir.features.transcription import DEFAULT_MODEL as DEFAULT_WHISPER
from lightning_gsir.pipelines.illustrate import illustrate
from lightning_gsir.pipelines.parse import FlowGraphParser
from lightning_gsir.pipelines.placing import placed_by_run, recipe_in
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.schema import Recipe


class StepAligner(Predictor):
    """An aligner's run."""

    task = "alignment"

    def align(
        self,
        video: str | Path,
        text: str | Path | Recipe,
        speech: str | Path | None = None,
        whisper: str = DEFAULT_WHISPER,
    ) -> Recipe:
        """The recipe with each step's `confidence`, and its `start` and `end` unless it is not shown.

        For a run that hears, `speech` is a transcript or "none"; without it the model `whisper` transcribes the sound.
        """
        return placed_by_run(self, recipe_in(video_recipe(video), text), speech, whisper)

    def illustrate(
        self,
        video: str | Path,
        text: str | Path | Recipe,
        out: str | Path | None = None,
        parser: FlowGraphParser | None = None,
        speech: str | Path | None = None,
        whisper: str = DEFAULT_WHISPER,
    ) -> Recipe:
        """See `pipelines.illustrate.illustrate`."""
        return illustrate(video, text, out, parser=parser, aligner=self, speech=speech, whisper=whisper)
