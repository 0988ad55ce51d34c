"""Finding the times of the steps in a user's video."""

from pathlib import Path

import torch

from lightning_gsir.datasets.media import video_recipe
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.modules.segmenter.spans import MOST_ROWS, change_points
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.video.rows import step_within


class StepFinder(Predictor):
    """A trained finder of steps."""

    task = "step_finding"

    def find_steps(self, video: str | Path | Recipe) -> Recipe:
        """The video as a recipe whose steps have `start` and `end`. For a model that hears, a file is transcribed."""
        recipe = video if isinstance(video, Recipe) else video_recipe(video)
        if self.spec.hears and recipe is not video:
            from lightning_gsir.features.transcription import transcribe

            [recipe] = transcribe([recipe], device=str(self.device))
        return self.predict([recipe], **self.own_features())[0]


def sampled_timeline(
    recipe: Recipe, encoder: str, fps: float, device: torch.device, most_rows: int = MOST_ROWS
) -> tuple[torch.Tensor, float]:
    """The video's features and their rate, which is lower than `fps` where there would be over `most_rows`."""
    store = FeatureStore([recipe], encoder, min(fps, most_rows / max(recipe.duration or 0, 1)))
    store.prepare(timelines=[recipe], device=device)
    rows, fps = store.timeline(recipe)
    return torch.from_numpy(rows), fps


def steps_at_change_points(recipe: Recipe, timeline: torch.Tensor, fps: float) -> list[Step]:
    return [step_within(*span, recipe.duration or 0) for span in change_points(timeline, len(timeline) / fps)]
