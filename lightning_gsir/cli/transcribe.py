"""`lightning transcribe`."""

import argparse
from collections import Counter
from pathlib import Path

from lightning_gsir.cli.data_options import add_data_options, open_data
from lightning_gsir.cli.result import Result
from lightning_gsir.errors import UserError, some
from lightning_gsir.features.transcription import DEFAULT_MODEL, model_name
from lightning_gsir.pipelines.transcribe import Transcription


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the corpus folder to write")
    add("--model", default=DEFAULT_MODEL, help=f"a Whisper's name, size or folder (default: {DEFAULT_MODEL})")
    add("--language", help="the one that is spoken, such as ja (default: found from each video's sound)")
    add("--cache", "--data.cache", type=Path, help="the cache folder (default: the user's)")
    add("--devices", "--trainer.devices", type=int, default=1, help="processes to share the videos, one a GPU")
    add("--accelerator", "--trainer.accelerator", choices=["auto", "cpu"], default="auto", help="auto takes any GPU")


def run(args: argparse.Namespace) -> Result:
    if args.devices < 1:
        raise UserError("--devices must be 1 or more.")
    corpus, skip_missing = open_data(args), args.skip_missing == "true"

    import torch

    on_gpu = args.accelerator == "auto" and torch.cuda.is_available()
    transcription = Transcription(corpus, args.out, args.model, args.language, args.cache, on_gpu, skip_missing)
    recipes = transcription.run(args.devices)
    lines, silent = sum(len(recipe.speech) for recipe in recipes), [r.id for r in recipes if not r.speech]
    languages = Counter(recipe.language for recipe in recipes if recipe.speech)
    value = {"recipes": len(recipes), "lines": lines, "languages": dict(languages), "without_speech": silent}
    value |= {"model": model_name(args.model), "out": str(args.out), "skipped": transcription.skipped}
    view = [f"Wrote {len(recipes)} recipes with {lines:,} lines of speech to {args.out}"]
    return Result(value, view + [f"No speech in {some(silent)}"] * bool(silent))
