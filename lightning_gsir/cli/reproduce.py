"""`lightning reproduce`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.compare import printed
from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result
from lightning_gsir.training.experiment import Experiment, parse_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Options of `fit`, such as --data.path P or --trainer.max_epochs 5, apply to every row."
    add = parser.add_argument
    add("experiment", help="an experiment file, or the name of a packaged one")
    add(
        "--out",
        type=Path,
        required=True,
        help="the folder for the runs, table and figures; finished runs in it are kept",
    )
    add("-c", "--config", action="append", default=[], help="an overlay for every row, such as wandb")
    add("--seeds", type=int, nargs="+", help="in place of the file's")
    add("--jobs", "--devices", type=int, help="runs side by side (default: at least one for each GPU)")
    add("--split", choices=["val", "test"], default="test", help="`val` shows only what may guide a choice")


def run(args: argparse.Namespace) -> Result:
    experiment, options = Experiment.read(args.experiment), parse_options(args.others)
    experiment.seeds = args.seeds or experiment.seeds
    import_lightning()
    from lightning_gsir.training.reproduce import reproduce

    result = reproduce(experiment, args.out, options, args.jobs, args.split, args.config, import_lightning)
    return printed(result, args.out)
