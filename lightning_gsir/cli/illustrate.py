"""`lightning illustrate`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result
from lightning_gsir.cli.video_commands import add_video_arguments, check_early, recipe_result
from lightning_gsir.text.recipe_text import read_recipe_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser)
    parser.add_argument("text", type=Path, help="the recipe, as plain text, Markdown or schema.org JSON")
    parser.add_argument("--run_dir", type=Path, help="a retriever's run (default: SigLIP, with no training)")
    parser.add_argument("--parser_run", type=Path, metavar="DIR", help="a flow graph model's run, to find the changes")


def run(args: argparse.Namespace) -> Result:
    check_early(args)
    text = read_recipe_text(args.text)
    if args.run_dir or args.parser_run:
        import_lightning()

    from lightning_gsir.pipelines.illustrate import illustrate
    from lightning_gsir.pipelines.parse import FlowGraphParser
    from lightning_gsir.pipelines.retrieve import PictureFinder

    retriever, parser = (
        args.run_dir and PictureFinder(args.run_dir),
        args.parser_run and FlowGraphParser(args.parser_run),
    )
    return recipe_result(illustrate(args.video, text, args.out, retriever, parser), args.out)
