"""`lightning list`."""

import argparse
from pathlib import Path

from lightning_gsir.cli.result import Result, table
from lightning_gsir.datasets.public.catalog import DATA_SETS
from lightning_gsir.files import read_text
from lightning_gsir.registry import REGISTRIES
from lightning_gsir.training.configs import packaged


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none of its own."""


def run(args: argparse.Namespace) -> Result:
    listing = {kind: registry.summaries() for kind, registry in REGISTRIES.items()}
    for kind in ("configs", "recipes"):
        listing[kind] = {name: _first_comment(path) for name, path in packaged(kind).items()}
    tables = [table(None, [kind.replace("_", " "), ""], names.items()) for kind, names in listing.items() if names]
    data_sets = {
        name: {"summary": summary, "tasks": list(DATA_SETS[name].tasks), "megabytes": DATA_SETS[name].megabytes}
        for name, summary in DATA_SETS.summaries().items()
    }
    rows = [(name, one["summary"], ", ".join(one["tasks"]), one["megabytes"]) for name, one in data_sets.items()]
    tables.append(table(None, ["data sets", "", "tasks", "MB"], rows))
    remark = "A data set's name works as --data.path; MB is its download. Any timm model is an encoder, by its name."
    return Result(listing | {"data_sets": data_sets}, [*tables, remark])


def _first_comment(path: Path) -> str:
    first_line = read_text(path).split("\n")[0]
    return first_line.lstrip("# ") if first_line.startswith("#") else ""
