"""The options of the commands that read a data set."""

import argparse
import json
from dataclasses import fields
from typing import Any

from lightning_gsir.datasets.open import open_with_options
from lightning_gsir.errors import UserError
from lightning_gsir.registry import READERS
from lightning_gsir.schema import Corpus

_OF_READER = "reader_options."
_JOINING = {
    "features": "features to join by video id: a folder with a file a video, or one .h5, .npz or .pt file",
    "feature_fps": "their rows a second (default: the format's, or what the videos' lengths show)",
    "feature_layout": "time_width or width_time (default: the format's, or the first)",
    "feature_encoder": "what made them",
    "videos": "a folder of videos, at any depth, to join by video id",
    "durations": "for YouCook2's layout, a file of video durations that is kept apart from the annotations",
    "speech": "transcripts that are kept apart from the annotations, or `none`",
}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """Each also has the name that it has under `fit`, such as `--data.features`."""

    def add(name: str, **settings: Any) -> None:
        parser.add_argument(f"--{name}", f"--data.{name}", **settings)

    parser.add_argument("path", help="a data set's name, a file or folder in any format that has a reader, or `demo`")
    for name, text in _JOINING.items():
        add(name, help=text)
    add("reader_options", type=json.loads, default={}, help="the reader's own, as JSON; or --reader_options.NAME VALUE")
    for name in sorted({field.name for reader in READERS.built_in for field in fields(READERS[reader])}):
        add(_OF_READER + name, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
    add(
        "skip_missing",
        type=str.lower,
        choices=["true", "false"],
        nargs="?",
        const="true",
        help="go on without the recipes whose files have gaps",
    )


def open_data(args: argparse.Namespace) -> Corpus:
    if not isinstance(args.reader_options, dict):
        raise UserError('--reader_options takes a JSON object, such as {"fps": 30}.')
    options = vars(args)
    one_by_one = {name.removeprefix(_OF_READER): options[name] for name in options if name.startswith(_OF_READER)}
    return open_with_options(options | {"reader_options": args.reader_options | one_by_one})
