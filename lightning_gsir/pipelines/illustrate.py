"""A video and its recipe's text in, a picture of each step's result out."""

from pathlib import Path

import numpy as np
import torch

from lightning_gsir.datasets.media import video_recipe
from lightning_gsir.errors import UserError
from lightning_gsir.features.siglip import MODEL, SiglipEncoder
from lightning_gsir.modules.segmenter.spans import RowSpan, align_in_order
from lightning_gsir.nn.devices import best_device
from lightning_gsir.pipelines.find_steps import sampled_timeline
from lightning_gsir.pipelines.parse import FlowGraphParser
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.reports.recipe_page import check_free, write_recipe_folder
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.text.changes_by_rule import changes_by_rule
from lightning_gsir.text.recipe_text import as_recipe
from lightning_gsir.video.rows import step_within

_FPS, _MOST_FPS = 2.0, 30.0
_MOST_FRAMES = 600  # that are looked at, however long the video
_STEADINESS = 4.0  # the weight of cutting where the picture changes, against that of the text
_ROUNDS = 4


def illustrate(
    video: str | Path,
    text: str | Path | Recipe,
    out: str | Path | None = None,
    retriever: Predictor | None = None,
    parser: FlowGraphParser | None = None,
) -> Recipe:
    """The recipe with its steps' times, and its changes' moments `before` and `after`. `out` also gets the pictures.

    `text` is a recipe, a text file or the text itself. A step's result is the `after` of its last change. Changes come
    from `parser`, or else one a step by rule. Frames are judged by `retriever`, or else by SigLIP against the text.
    """
    if out is not None:
        check_free(Path(out))
    recipe = _with_changes(_recipe_of(text, video_recipe(video)), parser, for_retriever=retriever is not None)
    order = sorted(range(len(recipe.changes)), key=lambda index: recipe.changes[index].step or 0)
    if retriever:
        timeline, fps = _frames(recipe, retriever.own_features()["encoder"], retriever.device)
        _chain_states(recipe, order, retriever, timeline, fps)
    else:
        timeline, fps = _frames(recipe, SiglipEncoder.name, best_device())
        texts = SiglipEncoder().encode_text([recipe.steps[recipe.changes[i].step or 0].text or "" for i in order])
        _place(recipe, order, texts @ timeline.numpy().T, timeline, fps)
    if out is None:
        return recipe
    results: dict[int | None, Picture] = {recipe.changes[i].step: recipe.changes[i].after or 0.0 for i in order}
    made_by = f"Pictures chosen by {retriever.credit if retriever else f'the pretrained model {MODEL}'}."
    return write_recipe_folder(recipe, list(results.values()), Path(out), made_by)


def _recipe_of(text: str | Path | Recipe, video: Recipe) -> Recipe:
    recipe = as_recipe(text)
    if not recipe.steps or not all(step.text for step in recipe.steps):
        raise UserError(f"Recipe '{recipe.id}' lacks the text of its steps, for which pictures are to be found.")
    fields = {"id": video.id, "video": video.video, "duration": video.duration, "features": None}
    return recipe.model_copy(update=fields, deep=True)


def _with_changes(recipe: Recipe, parser: FlowGraphParser | None, for_retriever: bool) -> Recipe:
    """Every step gets at least one."""
    if parser:
        recipe = parser.parse(recipe)
    if not recipe.language.startswith("en"):
        if not for_retriever:
            raise UserError(f"The text is in '{recipe.language}', and SigLIP reads English. Give a run as --run_dir.")
        if not recipe.changes:
            raise UserError("Only English steps can be read by rule. Give a flow graph parser's run as --parser_run.")
    covered = {change.step for change in recipe.changes}
    if None in covered:
        raise UserError(f"Recipe '{recipe.id}': some changes have no `step`. Give each its step.")
    unlinked = {"object_from": None, "destination_from": None} if covered else {}
    recipe.changes += [c.model_copy(update=unlinked) for c in changes_by_rule(recipe) if c.step not in covered]
    return recipe


def _frames(recipe: Recipe, encoder: str, device: torch.device) -> tuple[torch.Tensor, float]:
    """At least two frames for each change."""
    needed = 2 * len(recipe.changes)
    if needed > _MOST_FPS * (duration := recipe.duration or 0):
        raise UserError(f"{recipe.video}: {duration:g} s are too short for {len(recipe.steps)} steps. Check the files.")
    return sampled_timeline(recipe, encoder, max(_FPS, needed / duration), device, max(_MOST_FRAMES, needed))


def _chain_states(recipe: Recipe, order: list[int], retriever: Predictor, timeline: torch.Tensor, fps: float) -> None:
    """Each change predicts its result from the picture chosen for the one before it, until the choices settle."""
    moments = [row / fps for row in range(len(timeline))]
    spans = _place(recipe, order, np.zeros((len(order), len(timeline))), timeline, fps)
    for _ in range(_ROUNDS):
        scores = retriever.similarities(recipe, moments)[order]
        earlier, spans = spans, _place(recipe, order, scores, timeline, fps)
        if spans == earlier:
            break


def _place(recipe: Recipe, order: list[int], scores: np.ndarray, timeline: torch.Tensor, fps: float) -> list[RowSpan]:
    """Give the changes their moments and the steps their times, from `scores` (changes in order, frames)."""
    scores = (scores - scores.mean(axis=1, keepdims=True)) / (scores.std(axis=1, keepdims=True) + 1e-9)
    spans = align_in_order(scores, timeline, _STEADINESS)
    before, starts = 0.0, dict[int, float]()
    for index, own, (start, end) in zip(order, scores, spans, strict=True):
        change, ending = recipe.changes[index], own[end - max((end - start) // 4, 1) : end]
        after = (end - 1 - int(ending[::-1].argmax())) / fps  # a result shows in the last quarter
        change.before, change.after, before = before, after, after
        step = change.step or 0
        times = step_within(starts.setdefault(step, start / fps), end / fps, recipe.duration or 0)
        recipe.steps[step].start, recipe.steps[step].end = times.start, times.end
    return spans
