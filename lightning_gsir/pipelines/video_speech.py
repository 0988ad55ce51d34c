"""The speech of a user's video, and whether a run can work with it."""

from itertools import accumulate, pairwise
from pathlib import Path

import torch

from lightning_gsir.console import note
from lightning_gsir.datasets.speech.join import NO_SPEECH, join_speech
from lightning_gsir.errors import UserError
from lightning_gsir.features.transcription import transcribe
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.schema import Corpus, Recipe, Utterance
from lightning_gsir.text.spoken import has_times


def with_speech(recipe: Recipe, speech: str | Path | None, whisper: str, device: torch.device) -> Recipe:
    """A copy with timed speech and its language: from the file `speech`, or else from the video's sound."""
    if speech is None:
        return transcribe([recipe], whisper, str(device))[0]
    recipe = recipe.model_copy()
    if str(speech).lower() == NO_SPEECH:
        return recipe
    if not (path := Path(speech).expanduser()).exists():
        raise UserError(f"{path}: no such transcript. Check the path.")
    join_speech(Corpus(path, [recipe]), path)
    if not has_times(recipe.speech):
        note(f"{path}: has no times, so the steps' times are guesses. Leave out --speech to take them from the sound.")
        ends = [0, *accumulate(len(line.text) + 1 for line in recipe.speech)]
        times = pairwise((recipe.duration or 0) * (end / ends[-1]) for end in ends)
        recipe.speech = [
            Utterance(text=line.text, start=a, end=b) for line, (a, b) in zip(recipe.speech, times, strict=True)
        ]
    return recipe


def check_hears(run: Predictor, recipe: Recipe) -> None:
    """For a run that was trained with speech. Given none that it understands, it would invent a recipe."""
    way_out = "Leave out that run to describe the video with pretrained models."
    if not recipe.speech:
        if not run.spec.sees:
            raise UserError(f"{run.path}: reads only speech, and no instruction is spoken in {recipe.video}. {way_out}")
        note(f"{run.path}: was trained with speech, and has only the pictures to go by.")
    elif (known := run.spec.statistics.languages) and recipe.language.split("-")[0] not in known:
        raise UserError(f"{run.path}: trained on {', '.join(known)}, but the speech is in {recipe.language}. {way_out}")
