"""A video in, timed instructions out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.media import video_recipe
from lightning_gsir.datasets.subtitles import read_subtitles
from lightning_gsir.errors import UserError
from lightning_gsir.features.transcription import DEFAULT_MODEL as DEFAULT_WHISPER
from lightning_gsir.modules.segmenter.spans import MOST_ROWS
from lightning_gsir.nn.devices import best_device
from lightning_gsir.pipelines.chat_filter import ChatFilter, is_english
from lightning_gsir.pipelines.find_steps import StepFinder, sampled_timeline, steps_at_change_points
from lightning_gsir.pipelines.picture_writer import DEFAULT_MODEL, PictureWriter
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.pipelines.rewriter import Rewriter
from lightning_gsir.pipelines.video_speech import check_hears, with_speech
from lightning_gsir.reports.recipe_page import check_free, write_recipe_folder
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.foods import named_ingredients
from lightning_gsir.text.ingredient_list import read_ingredients
from lightning_gsir.text.language import language_among
from lightning_gsir.text.spoken_english import GREETING
from lightning_gsir.text.spoken_steps import corrected, said_during, silences, spoken_steps, step_text
from lightning_gsir.text.timed_text import Kind, Said
from lightning_gsir.video.pictures import result_picture

_STEP_ENCODER = "resnet18.a1_in1k"  # finds the change points where no run brings an encoder
_STEP_FPS = 2.0


class Describer(Predictor):
    """Writes with a generator's run. Without one, it takes the steps from the speech, or else from the pictures.

    Args:
        model: Without a run, the vision-language model for the steps that are not spoken.
        chat_model: Without a run, a chat model that tidies the spoken steps.
    """

    task = "generation"

    def __init__(
        self, run: Any = None, device: str | None = None, model: str = DEFAULT_MODEL, chat_model: str | None = None
    ) -> None:
        self.trained, self.device = run is not None, torch.device(device or best_device())
        if self.trained and chat_model:
            raise UserError("The steps are written by a run or by a chat model. Give only one of them.")
        self._chat_filter, self._picture_writer = ChatFilter(self.device), PictureWriter(model, self.device)
        self._rewriter = Rewriter(chat_model, self.device) if chat_model else None
        if self.trained:
            super().__init__(run, device)

    @property
    def _features(self) -> dict[str, Any]:
        return self.own_features() if self.trained else {}

    @property
    def _hears(self) -> bool:
        return not self.trained or self.spec.hears

    def describe(
        self,
        video: str | Path,
        ingredients: Sequence[str] | str | Path = (),
        subtitles: str | Path | None = None,
        segmenter: StepFinder | None = None,
        out: str | Path | None = None,
        speech: str | Path | None = None,
        whisper: str = DEFAULT_WHISPER,
    ) -> Recipe:
        """The video's steps with their times and text. With `out`, also write the illustrated recipe there.

        `ingredients` is a list of names, or a file of them. `speech` is a transcript or "none"; without it the model
        `whisper` transcribes the sound. The times come from the cues of `subtitles`, from `segmenter` (a loaded run),
        from the spoken instructions, or else from the video's change points.
        """
        if subtitles and segmenter:
            raise UserError("The steps' times come from subtitles or from a segmenter. Give only one of them.")
        if out is not None:
            check_free(Path(out))
        names = read_ingredients(Path(ingredients)) if isinstance(ingredients, str | Path) else list(ingredients)
        names = Recipe.parse({"id": "list", "ingredients": names}, "The ingredient list").ingredients
        recipe = video_recipe(video)
        cues = read_subtitles(Path(subtitles), recipe.duration) if subtitles else []
        recipe, said = self._listen(recipe, segmenter, speech, whisper)
        recipe = self._with_list(recipe, names, said)
        if cues:
            steps = self._write(recipe, [Step(start=cue.start, end=cue.end) for cue in cues], said)
        elif segmenter:
            found = [Step(start=step.start, end=step.end) for step in segmenter.find_steps(recipe).steps]
            found = corrected(found, said, recipe.duration or 0, segmenter.spec.sees) if said else found
            steps = self._write(recipe, found, said)
        elif said and self._hears:
            steps = self._write_spoken(recipe, said)
        else:
            steps = self._write_at_change_points(recipe)
        if untold := sum(not step.text for step in steps):
            note(f"Could not tell what is done in {untold} of the {len(steps)} steps. They are left without text.")
        recipe.steps, recipe.ingredients = steps, names or named_ingredients(step.text or "" for step in steps)
        if out is None:
            return recipe
        pictures = [result_picture(step) for step in steps]
        return write_recipe_folder(recipe, pictures, Path(out), self._credit(recipe), list_given=bool(names))

    def _listen(
        self, recipe: Recipe, segmenter: StepFinder | None, speech: str | Path | None, whisper: str
    ) -> tuple[Recipe, list[Said]]:
        """The recipe with its speech, and that speech sorted into kinds. It has none unless some of it instructs."""
        runs = [run for run in (self if self.trained else None, segmenter) if run and run.spec.hears]
        if self.trained and not runs:
            if speech not in (None, "none"):
                note(f"This model was trained without speech, so {speech} is not read.")
            return recipe, []
        heard = with_speech(recipe, speech, whisper, self.device)
        said = self._chat_filter.sort(heard)
        if not any(clause.kind is Kind.INSTRUCTION for clause in said):
            if said:
                note("Nothing that is said is an instruction.")
            heard, said = recipe, []
        for run in runs:
            check_hears(run, heard)
        return heard, said

    def _with_list(self, recipe: Recipe, names: list[str], said: list[Said]) -> Recipe:
        recipe = recipe.model_copy(update={"ingredients": names})
        if self.trained:
            if not (said and self._hears):
                recipe.language = language_among(self.spec.statistics.languages, names)
            if names and not self.spec.ingredients:
                note("This model was trained without ingredient lists. The list goes on the page, unread.")
            if self.spec.ingredients and not names:
                note("This model was trained with ingredient lists, and writes better with --ingredients FILE.")
        return recipe

    def _write_spoken(self, recipe: Recipe, said: list[Said]) -> list[Step]:
        """The spoken steps, and those that are seen while nobody speaks for a long time."""
        steps = spoken_steps(said, recipe.duration or 0)
        if self.trained:
            return self._write(recipe, [Step(start=step.start, end=step.end) for step in steps], said)
        quiet = silences([*said, *steps], recipe.duration or 0)
        unspoken = [
            Step(start=first, end=last)
            for step in (self._change_points(recipe) if quiet else [])
            for start, end in quiet
            if (last := min(step.end or 0, end)) - (first := max(step.start or 0, start)) > 1
        ]
        seen = [step for step in _joined(self._write(recipe, unspoken, [])) if step.text]
        return sorted(self._tidied(steps, recipe) + seen, key=lambda step: step.start or 0)

    def _write_at_change_points(self, recipe: Recipe) -> list[Step]:
        steps = self._write(recipe, self._change_points(recipe), [])
        if len(joined := _joined(steps)) == len(steps) or not self.trained:
            return joined
        return self._write(recipe, [Step(start=step.start, end=step.end) for step in joined], [])

    def _change_points(self, recipe: Recipe) -> list[Step]:
        encoder, fps = self._features.get("encoder", _STEP_ENCODER), self._features.get("fps", _STEP_FPS)
        most_rows = round(limits.SECONDS * fps) if self._features else MOST_ROWS  # a generator will read every row
        return steps_at_change_points(recipe, *sampled_timeline(recipe, encoder, fps, self.device, most_rows))

    def _write(self, recipe: Recipe, steps: list[Step], said: list[Said]) -> list[Step]:
        during = said_during(steps, said if self._hears else [])
        if self.trained:
            return self._write_with_run(recipe.model_copy(update={"steps": steps}), during)
        steps = [_told(step, step_text(own), "heard") for step, own in zip(steps, during, strict=True)]
        unspoken = recipe.model_copy(update={"steps": [step for step in steps if not step.text]})
        seen = iter(self._picture_writer.write(unspoken))
        return [step if step.text else _told(step, next(seen), "seen") for step in self._tidied(steps, recipe)]

    def _write_with_run(self, recipe: Recipe, during: list[list[Said]]) -> list[Step]:
        steps = []
        for step, said in zip(self.predict([recipe], **self._features)[0].steps, during, strict=True):
            heard = any(clause.kind in (Kind.INSTRUCTION, Kind.REMARK) for clause in said)
            if self.spec.hears and (not (heard or self.spec.sees) or GREETING.search(step.text or "")):
                step = step.model_copy(update={"text": None, "ingredients": None, "needs": None})
            steps.append(_told(step, step.text, "heard" if heard else "seen" if self.spec.sees else None))
        return steps

    def _tidied(self, steps: list[Step], recipe: Recipe) -> list[Step]:
        if not self._rewriter or not (texts := [step.text for step in steps if step.text]):
            return steps
        if not is_english(recipe):
            note("The cook's words are kept: only in English can a chat model's words be checked against them.")
            return steps
        rewritten = iter(self._rewriter.rewrite(texts))
        return [step.model_copy(update={"text": step.text and next(rewritten)}) for step in steps]

    def _credit(self, recipe: Recipe) -> str:
        if self.trained:
            return f"Written by {self.credit}."
        tidied = f", tidied by {self._rewriter.name}" if self._rewriter and is_english(recipe) else ""
        credits = {
            "heard": f"Steps that were heard are in the cook's own words{tidied}.",
            "seen": f"Steps that were seen are the guesses of {self._picture_writer.name}, checked by SigLIP.",
        }
        sources = {step.source for step in recipe.steps}
        return " ".join(text for source, text in credits.items() if source in sources) or "No step could be told."


def _told(step: Step, text: str | None, source: str | None) -> Step:
    return step.model_copy(update={"text": text or None, "source": source if text else None})


def _joined(steps: list[Step]) -> list[Step]:
    """Neighbours that get the same sentence are one step, cut in two where its picture changed."""
    joined: list[Step] = []
    for step in steps:
        if joined and (joined[-1].text, joined[-1].end) == (step.text, step.start):
            joined[-1] = joined[-1].model_copy(update={"end": step.end})
        else:
            joined.append(step)
    return joined
