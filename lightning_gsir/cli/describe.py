"""`lightning describe`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result
from lightning_gsir.cli.video_commands import add_speech_arguments, add_video_arguments, check_early, recipe_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_video_arguments(parser)
    writer, times = parser.add_mutually_exclusive_group(), parser.add_mutually_exclusive_group()
    writer.add_argument("--run_dir", type=Path, help="a generator's run")
    writer.add_argument(
        "--model", help="without a run: a vision-language model (default: SmolVLM2-500M-Video-Instruct)"
    )
    parser.add_argument("--chat_model", metavar="NAME", help="without a run: a chat model that tidies the spoken steps")
    add_speech_arguments(parser)
    times.add_argument("--subtitles", type=Path, metavar="FILE", help="an SRT or WebVTT file with the steps' times")
    times.add_argument("--segmenter_run", type=Path, metavar="DIR", help="a segmenter's run, to find the steps")
    parser.add_argument("--ingredients", type=Path, metavar="FILE", help="the ingredient list, one a line")


def run(args: argparse.Namespace) -> Result:
    check_early(args)
    if args.run_dir or args.segmenter_run:
        import_lightning()

    from lightning_gsir.pipelines.describe import DEFAULT_MODEL, DEFAULT_WHISPER, Describer
    from lightning_gsir.pipelines.find_steps import StepFinder

    describer = Describer(args.run_dir, model=args.model or DEFAULT_MODEL, chat_model=args.chat_model)
    segmenter = StepFinder(args.segmenter_run) if args.segmenter_run else None
    recipe = describer.describe(
        args.video,
        args.ingredients or (),
        args.subtitles,
        segmenter,
        args.out,
        args.speech,
        args.whisper or DEFAULT_WHISPER,
    )
    return recipe_result(recipe, args.out)
