"""A video and its recipe's text in, a picture of each step's result out."""

from itertools import groupby
from pathlib import Path

import numpy as np
import torch

from lightning_gsir.datasets.media import video_recipe
from lightning_gsir.errors import UserError
from lightning_gsir.features.siglip import MODEL
from lightning_gsir.features.transcription import DEFAULT_MODEL as DEFAULT_WHISPER
from lightning_gsir.modules.segmenter.spans import align_in_order
from lightning_gsir.nn.devices import best_device
from lightning_gsir.pipelines.parse import FlowGraphParser
from lightning_gsir.pipelines.placing import Frames, placed_by_run, placed_untrained, recipe_in
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.pipelines.result_frames import result_frames
from lightning_gsir.reports.recipe_page import check_free, write_recipe_folder
from lightning_gsir.schema import Change, Picture, Recipe
from lightning_gsir.video.quality import Flaws
from lightning_gsir.video.rows import step_within

_ROUNDS = 4
_STEADINESS = 4.0  # the weight of cutting where the picture changes, against that of a retriever's scores
_LAST_QUARTER = 100.0  # of a span, where a result shows: any good frame there comes before all others
_MAYBE_A_CARD = 0.02  # by SigLIP; a title over a photo gets about so much


def illustrate(
    video: str | Path,
    text: str | Path | Recipe,
    out: str | Path | None = None,
    retriever: Predictor | None = None,
    parser: FlowGraphParser | None = None,
    aligner: Predictor | None = None,
    speech: str | Path | None = None,
    whisper: str = DEFAULT_WHISPER,
) -> Recipe:
    """The recipe with its steps' times, and its changes' moments `before` and `after`. `out` also gets the pictures.

    `text` is a recipe, a text file or the text itself. A step's result is the `after` of its last change, and a step
    that is not shown has neither. Changes come from `parser`, or else each sentence is one. The steps are placed by
    the run `aligner` or `retriever`, or else by pretrained encoders. `speech` is a transcript or "none"; without it
    the model `whisper` transcribes the sound.
    """
    if retriever and (aligner or speech not in (None, "none")):
        raise UserError("A retriever's run goes by the pictures alone. Leave it out, or leave out the speech.")
    if out is not None:
        check_free(Path(out))
    recipe, run = _with_changes(recipe_in(video_recipe(video), text), parser), retriever or aligner
    frames = Frames(recipe, run.device if run else best_device())
    if retriever:
        _chain_states(recipe, frames, retriever)
    elif aligner:
        _choose_results(recipe := placed_by_run(aligner, recipe, speech, whisper), frames)
    else:
        _choose_results(recipe := placed_untrained(recipe, frames, speech, whisper), frames)
    if out is None:
        return recipe
    results: dict[int | None, Picture | None] = {change.step: change.after for change in _by_step(recipe)}
    credit = f"the pretrained model {MODEL}" * (frames.seen is not None) if not run else run.credit
    sources = " and ".join(filter(None, [credit, "what is said" * bool(recipe.speech and not run)]))
    return write_recipe_folder(recipe, list(results.values()), Path(out), f"Steps placed by {sources}.")


def _with_changes(recipe: Recipe, parser: FlowGraphParser | None) -> Recipe:
    """A step that has none gets its whole sentence as one."""
    if parser:
        recipe = parser.parse(recipe)
    covered = {change.step for change in recipe.changes}
    if None in covered:
        raise UserError(f"Recipe '{recipe.id}': some changes have no `step`. Give each its step.")
    recipe.changes += [Change(step=i, action=s.text or "") for i, s in enumerate(recipe.steps) if i not in covered]
    return recipe


def _by_step(recipe: Recipe) -> list[Change]:
    return sorted(recipe.changes, key=lambda change: change.step or 0)


def _choose_results(recipe: Recipe, frames: Frames) -> None:
    """Give the changes of the placed steps their moments. Those of one step share its time up to its result."""
    flaws, fits = frames.flaws, np.zeros((len(recipe.steps), len(frames.times)))
    if frames.seen is not None:
        cards, fits = frames.judge.cards(frames.siglip), frames.seen
        doubtful = cards > _MAYBE_A_CARD  # by pixels alone, a dish on a white cloth would be a card
        flaws = Flaws(plain=(cards > 0.5) | (flaws.plain & doubtful), dull=flaws.dull | flaws.plain | doubtful)
    results = result_frames([frames.within(step.start, step.end) for step in recipe.steps], fits, flaws)
    changes, before = groupby(_by_step(recipe), lambda change: change.step), 0.0
    for step, result, (_, group) in zip(recipe.steps, results, changes, strict=True):
        if result is None:
            continue
        own, start = list(group), min(step.start or 0, frames.times[result])
        for change, after in zip(own, np.linspace(start, frames.times[result], len(own) + 1)[1:].tolist(), strict=True):
            change.before, change.after, before = before, after, after


def _chain_states(recipe: Recipe, frames: Frames, retriever: Predictor) -> None:
    """Each change predicts its result from the picture chosen for the one before it, until the choices settle.

    A retriever only ranks the frames, and cannot say that none fits. So every change gets a span.
    """
    pictures = frames.features(retriever.own_features()["encoder"])
    order = sorted(range(len(recipe.changes)), key=lambda index: recipe.changes[index].step or 0)
    spans = _place_changes(recipe, frames, np.zeros((len(order), len(pictures))), pictures)
    for _ in range(_ROUNDS):
        fits = retriever.similarities(recipe, frames.times)[order]
        earlier, spans = spans, _place_changes(recipe, frames, fits, pictures)
        if spans == earlier:
            break


def _place_changes(recipe: Recipe, frames: Frames, fits: np.ndarray, pictures: np.ndarray) -> list[range]:
    """Give the changes their moments and the steps their times, from `fits` (changes by step, frames)."""
    fits = (fits - fits.mean(axis=1, keepdims=True)) / (fits.std(axis=1, keepdims=True) + 1e-9)
    spans = [range(*span) for span in align_in_order(fits, torch.from_numpy(pictures), _STEADINESS)]
    for fit, span in zip(fits, spans, strict=True):
        fit[span.stop - max(len(span) // 4, 1) :] += _LAST_QUARTER
    before, starts = 0.0, dict[int, float]()
    for change, span, result in zip(_by_step(recipe), spans, result_frames(spans, fits, frames.flaws), strict=True):
        change.before, change.after = before, None if result is None else frames.times[result]
        before, step = before if change.after is None else change.after, change.step or 0
        start = starts.setdefault(step, span.start / frames.fps)
        times = step_within(start, span.stop / frames.fps, recipe.duration or 0)
        recipe.steps[step].start, recipe.steps[step].end = times.start, times.end
    return spans
