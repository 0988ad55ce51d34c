"""What `describe` and `illustrate` share. Heavy imports wait until the arguments have been checked."""

import argparse
from pathlib import Path

from lightning_gsir.cli.result import Result, table
from lightning_gsir.datasets.corpus import records
from lightning_gsir.schema import Recipe


def add_video_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", help="a video file")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets the corpus record and the page")


def check_early(args: argparse.Namespace) -> None:
    from lightning_gsir.datasets.media import video_recipe
    from lightning_gsir.reports.recipe_page import check_free

    check_free(args.out)
    video_recipe(args.video)


def recipe_result(recipe: Recipe, out: Path) -> Result:
    from lightning_gsir.reports.recipe_page import PAGE_FILE, UNTOLD, clock

    sources = any(step.source for step in recipe.steps)
    rows = (
        [number, f"{clock(step.start)}–{clock(step.end)}", *[step.source or ""] * sources, step.text or UNTOLD]
        for number, step in enumerate(recipe.steps, 1)
    )
    steps = table(recipe.title or recipe.id, ["#", "time", *["source"] * sources, "instruction"], rows)
    return Result(records([recipe], out)[0], [steps, f"Open {out / PAGE_FILE}"])
