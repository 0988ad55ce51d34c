"""`lightning download`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.result import Result
from lightning_gsir.datasets.public.catalog import DATA_SETS
from lightning_gsir.datasets.public.download import default_folder, download


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="one of the data sets that `lightning list` shows")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new or empty folder; default: where `--data.path NAME` looks"
    )


def run(args: argparse.Namespace) -> Result:
    data_set = DATA_SETS[args.name]()
    folder = (args.out or default_folder(args.name)).expanduser().resolve()
    fetched = download(args.name, data_set, folder)
    value = {"name": args.name, "out": str(folder), "fetched": fetched, **data_set.about()}
    return Result(value, [data_set.credit(), f"{args.name} is {'now' if fetched else 'already'} in {folder}"])
