"""A video in, timed instructions out."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import torch

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.media import video_recipe
from lightning_gsir.datasets.subtitles import read_subtitles
from lightning_gsir.errors import UserError
from lightning_gsir.modules.generator.step_writer import DEFAULT_MODEL, PICTURE_SIDE, StepWriter
from lightning_gsir.modules.segmenter.spans import MOST_ROWS
from lightning_gsir.nn.devices import best_device
from lightning_gsir.pipelines.find_steps import StepFinder, sampled_timeline, steps_at_change_points
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.reports.recipe_page import check_free, write_recipe_folder
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.ingredient_list import read_ingredients
from lightning_gsir.text.language import language_among
from lightning_gsir.video.pictures import read_steps, result_picture

_STEP_ENCODER = "resnet18.a1_in1k"  # finds the change points where no run brings an encoder
_STEP_FPS = 2.0


class Describer(Predictor):
    """Writes with a generator's run, or without one with the pretrained vision-language model `model`."""

    task = "generation"

    def __init__(self, run: Any = None, device: str | None = None, model: str = DEFAULT_MODEL) -> None:
        self.trained, self._writer, self.device = (
            run is not None,
            StepWriter(model),
            torch.device(device or best_device()),
        )
        if self.trained:
            super().__init__(run, device)

    @property
    def _features(self) -> dict[str, Any]:
        return self.own_features() if self.trained else {}

    def describe(
        self,
        video: str | Path,
        ingredients: Sequence[str] | str | Path = (),
        subtitles: str | Path | None = None,
        segmenter: StepFinder | None = None,
        out: str | Path | None = None,
    ) -> Recipe:
        """The video's steps with their times and text. With `out`, also write the illustrated recipe there.

        `ingredients` is a list of names, or a file of them. The times come from the cues of `subtitles`, from
        `segmenter` (a loaded run), or else from the video's change points.
        """
        if subtitles and segmenter:
            raise UserError("The steps' times come from subtitles or from a segmenter. Give only one of them.")
        if out is not None:
            check_free(Path(out))
        names = read_ingredients(Path(ingredients)) if isinstance(ingredients, str | Path) else list(ingredients)
        recipe = Recipe.parse(video_recipe(video).record() | {"ingredients": names}, "The ingredient list")
        if self.trained:
            recipe.language = language_among(self.spec.statistics.languages, names)
            if names and not self.spec.ingredients:
                note("This model was trained without ingredient lists. The list goes on the page, unread.")
            if self.spec.ingredients and not names:
                note("This model was trained with ingredient lists, and writes better with --ingredients FILE.")
        if subtitles:
            recipe = self._write(recipe, _steps_of_cues(recipe, Path(subtitles)))
        elif segmenter:
            recipe = self._write(recipe, segmenter.find_steps(video).steps)
        else:
            recipe = self._write_at_change_points(recipe)
        if out is None:
            return recipe
        made_by = f"Written by {self.credit if self.trained else f'the pretrained model {self._writer.name}'}."
        return write_recipe_folder(recipe, [result_picture(step) for step in recipe.steps], Path(out), made_by)

    def _write_at_change_points(self, recipe: Recipe) -> Recipe:
        encoder, fps = self._features.get("encoder", _STEP_ENCODER), self._features.get("fps", _STEP_FPS)
        most_rows = round(limits.SECONDS * fps) if self._features else MOST_ROWS  # a generator will read every row
        timeline = sampled_timeline(recipe, encoder, fps, self.device, most_rows)
        described = self._write(recipe, steps_at_change_points(recipe, *timeline))
        # Neighbours that get the same sentence are one step, cut in two where its picture changed.
        alike = [list(steps) for _, steps in groupby(described.steps, lambda step: step.text)]
        if len(alike) == len(described.steps):
            return described
        return self._write(recipe, [Step(start=steps[0].start, end=steps[-1].end) for steps in alike])

    def _write(self, recipe: Recipe, steps: list[Step]) -> Recipe:
        recipe = recipe.model_copy(update={"steps": steps})
        if self.trained:
            return self.predict([recipe], **self._features)[0]
        note(f"Writing {len(steps)} steps with {self._writer.name}.")
        texts = self._writer.write(read_steps(recipe, 1, PICTURE_SIDE), recipe.ingredients, self.device)
        recipe.steps = [step.model_copy(update={"text": text}) for step, text in zip(steps, texts, strict=True)]
        return recipe


def _steps_of_cues(recipe: Recipe, subtitles: Path) -> list[Step]:
    """Only their times: the model is not shown the text."""
    return [Step(start=cue.start, end=cue.end) for cue in read_subtitles(subtitles, recipe.duration)]
