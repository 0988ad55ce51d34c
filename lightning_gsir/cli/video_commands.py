"""What `describe` and `illustrate` share. Heavy imports wait until the arguments have been checked."""

import argparse
from pathlib import Path

from lightning_gsir.cli.result import Result, table
from lightning_gsir.datasets.corpus import records
from lightning_gsir.schema import Recipe


def add_video_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", help="a video file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets the corpus record and the page")


def add_speech_arguments(parser: argparse.ArgumentParser) -> None:
    sound = parser.add_mutually_exclusive_group()
    sound.add_argument("--speech", metavar="FILE", help="a transcript, or `none` (default: from the video's sound)")
    sound.add_argument("--whisper", metavar="NAME", help="the Whisper model that transcribes it (default: small)")


def check_early(args: argparse.Namespace) -> None:
    from lightning_gsir.datasets.media import video_recipe
    from lightning_gsir.reports.recipe_page import check_free

    check_free(args.out)
    video_recipe(args.video)


def recipe_result(recipe: Recipe, out: Path) -> Result:
    from lightning_gsir.reports.recipe_page import PAGE_FILE, UNTOLD, when

    columns: dict[str, list[str]] = {
        "#": [str(number + 1) for number in range(len(recipe.steps))],
        "time": [when(step) for step in recipe.steps],
        "sure": ["" if step.confidence is None else f"{step.confidence:.0%}" for step in recipe.steps],
        "source": [step.source or "" for step in recipe.steps],
        "instruction": [step.text or UNTOLD for step in recipe.steps],
    }
    filled = {name: cells for name, cells in columns.items() if any(cells)}
    steps = table(recipe.title or recipe.id, list(filled), zip(*filled.values(), strict=True))
    return Result(records([recipe], out)[0], [steps, f"Open {out / PAGE_FILE}"])
