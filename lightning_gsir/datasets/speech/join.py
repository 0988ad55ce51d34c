"""Giving recipes the speech that is kept apart from their annotations."""

from collections import Counter
from pathlib import Path

from lightning_gsir import limits
from lightning_gsir.console import note
from lightning_gsir.datasets.speech.source import spoken_by_id
from lightning_gsir.datasets.speech.steps import in_own_steps
from lightning_gsir.errors import UserError, some
from lightning_gsir.schema import Corpus, Recipe, Utterance
from lightning_gsir.text.language import language_of, languages_of

NO_SPEECH = "none"


def join_speech(corpus: Corpus, source: Path | None) -> None:
    """Replace each recipe's speech with what `source` has for its video. With no source, hide it."""
    spoken = spoken_by_id(source, corpus.recipes) if source and corpus.recipes else {}
    between_steps, too_late = [], []
    for recipe in corpus.recipes:
        if not (own := spoken.get(recipe.id)):
            recipe.speech = []
            continue
        placed = in_own_steps(own, recipe, str(source))
        recipe.speech = _within_video(placed, recipe, str(source))
        between_steps += [recipe.id] * (bool(recipe.steps) and len(placed) < len(own.lines))
        too_late += [recipe.id] * (len(recipe.speech) < len(placed))
        if recipe.speech and "language" not in recipe.model_fields_set and not languages_of([recipe]):
            recipe.language = own.language or language_of(line.text for line in recipe.speech)
    if between_steps:
        note(f"{source}: has other steps for {some(between_steps)}. Left out the lines that fall in none of ours.")
    if too_late:
        note(f"{source}: left out the lines after the video's end, in {some(too_late)}.")
    if source and not any(recipe.speech for recipe in corpus.recipes):
        note(f"{source}: holds no speech for these videos.")
    elif source and (missing := [recipe for recipe in corpus.recipes if recipe.id not in spoken]):
        note(f"{source}: no transcript, and so no speech, for {_counted(missing, corpus.recipes)}.")


def _within_video(lines: list[Utterance], recipe: Recipe, where: str) -> list[Utterance]:
    """Recognisers often time the last lines past the end. Where most lines are, they are another video's."""
    if len(lines) > limits.SPEECH_LINES:
        raise UserError(f"{where}: '{recipe.id}' has more than the limit of {limits.SPEECH_LINES:,} lines. Split it.")
    if (duration := recipe.duration) is None:
        return lines
    kept = [line for line in lines if (line.start or 0) <= duration]
    if 2 * len(kept) < len(lines):
        raise UserError(
            f"{where}: most of the speech of '{recipe.id}' is outside the video, which ends at {duration:g} s. "
            "Check that it belongs to this video, and that its times are in seconds."
        )
    return [line.model_copy(update={"end": duration}) if (line.end or 0) > duration else line for line in kept]


def _counted(missing: list[Recipe], recipes: list[Recipe]) -> str:
    """Such as `3 of 80 train recipes and 10 of 10 test recipes: a, b, …`."""
    sizes, counts = (Counter(recipe.split for recipe in each) for each in (recipes, missing))
    parts = [f"{count:,} of {sizes[split]:,} {split + ' ' if split else ''}recipes" for split, count in counts.items()]
    return f"{' and '.join(parts)}: {some(recipe.id for recipe in missing)}"
