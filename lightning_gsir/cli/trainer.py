"""`lightning fit`, `validate`, `test` and `predict`."""

import argparse
from pathlib import Path
from traceback import walk_tb

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result, table
from lightning_gsir.errors import UserError
from lightning_gsir.launchers import was_requeued
from lightning_gsir.runs.scores import as_rows, caption


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "All of LightningCLI's options work too, such as --data.path P, --data.encoder NAME, --trainer.max_epochs 5, "
        "--model.learning_rate 1e-4 and --seed_everything 1. With a config, --print_config shows every setting, and "
        "--options, --model.help and --data.help explain them."
    )
    add = parser.add_argument
    add("-c", "--config", action="append", default=[], help="a file or a packaged config; later ones are overlays")
    if parser.get_default("command") == "fit":
        add("--run_dir", type=Path, help="the run folder (default: runs/<config>/<number>)")
        add("--resume", type=str.lower, choices=["true", "false"], nargs="?", const="true", help="go on with --run_dir")
        add("--ckpt_path", type=Path, help="a run's last.ckpt: the same as resuming that run")
        add("--init_from", metavar="RUN", help="start from the weights of another run")
    else:
        add("--run_dir", type=Path, help="the run whose chosen checkpoint is used")
        add("--ckpt_path", type=Path, help="a checkpoint file, in place of --run_dir")
        add("--out", type=Path, help="a folder for metrics.json and predictions.jsonl")


def run(args: argparse.Namespace) -> Result:
    if args.command != "fit" and not (args.ckpt_path or args.run_dir):
        raise UserError(f"`lightning {args.command}` needs a trained model. Name a run with --run_dir.")
    import_lightning()
    from lightning.pytorch.utilities.exceptions import MisconfigurationException

    from lightning_gsir.training.commands import evaluate, fit_configs

    try:
        if args.command == "fit":
            run_dir = args.run_dir
            resume = args.resume == "true" if args.resume else bool(run_dir) and was_requeued()
            if args.ckpt_path:
                run_dir, resume = args.ckpt_path.resolve().parent.parent, True
                if args.ckpt_path.name != "last.ckpt" or not args.ckpt_path.is_file() or args.run_dir:
                    raise UserError(
                        "--ckpt_path resumes a run in its own folder, from last.ckpt. Else use --init_from."
                    )
            results = fit_configs(args.config, args.others, run_dir, resume, args.init_from)
        else:
            results = evaluate(args.command, args.ckpt_path or args.run_dir, args.config, args.others, args.out)
    except (MisconfigurationException, ValueError) as error:
        *_, (frame, _) = walk_tb(error.__traceback__)
        if not frame.f_globals["__name__"].startswith("lightning."):  # only Lightning's own are about its options
            raise
        raise UserError(f"trainer: {error}") from None
    header, rows = as_rows(results.metrics)
    written = [f"Written to {results.folder}"] if results.folder else []
    return Result(results.metrics, [*written, *([table(caption(results.metrics), header, rows)] if rows else [])])
