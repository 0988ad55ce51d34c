"""`lightning illustrate`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.imports import load_run
from lightning_gsir.cli.result import Result
from lightning_gsir.cli.video_commands import add_video_arguments, check_early, recipe_result
from lightning_gsir.text.recipe_text import read_recipe_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser)
    parser.add_argument("text", type=Path, help="the recipe, as a plain text file")
    parser.add_argument("--run_dir", type=Path, help="a retriever's run (default: SigLIP, with no training)")
    parser.add_argument("--parser_run", type=Path, metavar="DIR", help="a flow graph model's run, to find the changes")


def run(args: argparse.Namespace) -> Result:
    check_early(args)
    text, retriever, parser = read_recipe_text(args.text), None, None
    if args.run_dir:
        trained = load_run(args.run_dir)
        from lightning_gsir.pipelines.retrieve import Retriever

        retriever = Retriever(trained)
    if args.parser_run:
        trained = load_run(args.parser_run)
        from lightning_gsir.pipelines.parse import FlowGraphParser

        parser = FlowGraphParser(trained)

    from lightning_gsir.pipelines.illustrate import illustrate

    return recipe_result(illustrate(args.video, text, args.out, retriever, parser), args.out)
