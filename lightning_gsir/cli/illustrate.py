"""`lightning illustrate`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result
from lightning_gsir.cli.video_commands import add_speech_arguments, add_video_arguments, check_early, recipe_result
from lightning_gsir.errors import UserError
from lightning_gsir.text.recipe_text import read_recipe_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser)
    parser.add_argument("text", type=Path, help="the recipe, as plain text, Markdown or schema.org JSON")
    parser.add_argument("--run_dir", type=Path, help="an aligner's or a retriever's run (default: no training)")
    parser.add_argument("--parser_run", type=Path, metavar="DIR", help="a flow graph model's run, to find the changes")
    add_speech_arguments(parser)


def run(args: argparse.Namespace) -> Result:
    check_early(args)
    text = read_recipe_text(args.text)
    if args.run_dir or args.parser_run:
        import_lightning()

    from lightning_gsir.pipelines.align import StepAligner
    from lightning_gsir.pipelines.illustrate import DEFAULT_WHISPER, illustrate
    from lightning_gsir.pipelines.parse import FlowGraphParser
    from lightning_gsir.pipelines.predictor import load
    from lightning_gsir.pipelines.retrieve import PictureFinder

    model, parser = args.run_dir and load(args.run_dir), args.parser_run and FlowGraphParser(args.parser_run)
    aligner, retriever = (model if isinstance(model, kind) else None for kind in (StepAligner, PictureFinder))
    if model and not (aligner or retriever):
        task = model.module.task.replace("_", " ")
        raise UserError(f"{args.run_dir}: a run for {task}, not for retrieval or alignment. Give another, or none.")
    whisper = args.whisper or DEFAULT_WHISPER
    return recipe_result(
        illustrate(args.video, text, args.out, retriever, parser, aligner, args.speech, whisper), args.out
    )
