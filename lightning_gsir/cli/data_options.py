"""The options of the commands that read a data set."""

import argparse
import json

from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.schema import Corpus


def add_data_options(parser: argparse.ArgumentParser) -> None:
    """Each also has the name that it has under `fit`, such as `--data.features`."""
    add = parser.add_argument
    add("path", help="a data set in any format that has a reader, or `demo`")
    add("--features", "--data.features", help="a folder of features that is kept apart from the annotations")
    add("--durations", "--data.durations", help="a file of video durations that is kept apart from the annotations")
    add("--speech", "--data.speech", help="transcripts that are kept apart from the annotations, or `none`")
    add("--reader_options", "--data.reader_options", type=json.loads, default={}, help="the reader's others, as JSON")
    add(
        "--skip_missing",
        "--data.skip_missing",
        type=str.lower,
        choices=["true", "false"],
        nargs="?",
        const="true",
        help="go on without the recipes whose files have gaps",
    )


def open_data(args: argparse.Namespace) -> Corpus:
    skip_missing = args.skip_missing == "true"
    return open_corpus(args.path, args.features, args.durations, skip_missing, args.speech, **args.reader_options)
