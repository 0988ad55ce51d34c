"""`lightning`: find the command, run it, print its result. Only the chosen command's code is imported."""

import argparse
import io
import json
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from lightning_gsir.cli.process import import_lightning, tune_process
from lightning_gsir.console import is_first_process, only_results_on_stdout
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.files import explained
from lightning_gsir.plugins import load_plugin
from lightning_gsir.version import __version__

COMMANDS = {
    "fit": "Train a model, then test the chosen checkpoint",
    "validate": "Score a run on validation recipes",
    "test": "Score a run on test recipes",
    "predict": "Write a run's predictions",
    "list": "Show everything registered, and the packaged configs",
    "download": "Fetch a public data set by name",
    "inspect": "Check a data set and print its statistics",
    "convert": "Write any readable data set as a corpus folder",
    "extract": "Encode videos or photos into a corpus folder with features",
    "transcribe": "Write what is said in videos as a corpus folder",
    "score": "Score captions against references, or compare two annotations",
    "reproduce": "Run a whole table of experiments",
    "compare": "Put finished runs side by side",
    "parse": "Turn recipe text into a flow graph and changes",
    "describe": "Turn a video into timed steps",
    "illustrate": "Find a picture in a video for each step of a recipe",
    "report": "Write one HTML page about a run",
    "doctor": "Show what this machine has, and check every config on its device",
}
_TRAINER_COMMANDS = ("fit", "validate", "test", "predict")
_OPEN_ENDED = (*_TRAINER_COMMANDS, "reproduce")  # these hand further options on to LightningCLI


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    name, *options = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        if name in ("-h", "--help"):
            print(_overview())
        elif name == "--version":
            print(__version__)
        elif name in COMMANDS:
            return _run(parse(name, options))
        else:
            raise UserError(f"There is no command '{name}'. {did_you_mean(name, COMMANDS)}")
    except BrokenPipeError:  # as under `| head`
        return 0
    except (UserError, OSError) as error:
        print(f"Error: {explained(error) if isinstance(error, OSError) else error}", file=sys.stderr)
        return 2
    except (KeyboardInterrupt, SystemExit) as stop:
        if not any(
            isinstance(cause, KeyboardInterrupt) for cause in (stop, stop.__context__)
        ):  # after Ctrl-C, Lightning would exit with 1
            raise
        print("Stopped.", file=sys.stderr)
        return 130
    return 0


def _overview() -> str:
    commands = "\n".join(f"  {name:12}{summary}" for name, summary in COMMANDS.items())
    return (
        "usage: lightning COMMAND [options]\n\nResearch on procedures in video, with PyTorch Lightning.\n\n"
        f"{commands}\n\nStart with `lightning fit --config gsir`. Each command has its own --help."
    )


def parse(name: str, options: list[str]) -> argparse.Namespace:
    command = import_module(f"lightning_gsir.cli.{'trainer' if name in _TRAINER_COMMANDS else name}")
    parser = _Parser(prog=f"lightning {name}", description=COMMANDS[name] + ".", allow_abbrev=False)
    parser.set_defaults(command=name, run=command.run)
    command.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON value")
    parser.add_argument(
        "--plugin", action="append", default=[], metavar="FILE", help="import this file or module first"
    )
    args, others = parser.parse_known_args(options)
    args.others = others
    if args.others and name not in _OPEN_ENDED:
        unknown = args.others[0].split("=")[0]
        raise UserError(
            f"`lightning {name}` takes no '{unknown}'. {did_you_mean(unknown, parser._option_string_actions)}"
        )
    return args


def _run(args: argparse.Namespace) -> int:
    tune_process()
    with only_results_on_stdout():
        if args.plugin and args.command in _OPEN_ENDED:
            import_lightning()
        for path in args.plugin:
            load_plugin(path)
        result = args.run(args)
    if is_first_process():
        _print(result, args.json)
    return result.exit_code


def _print(result: Any, as_json: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe's default may have no Japanese
    if as_json:
        print(json.dumps(result.value, ensure_ascii=False, indent=2))
        return
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 160)
    for part in result.view:
        console.print(part, soft_wrap=isinstance(part, str))
