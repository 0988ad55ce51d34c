"""`lightning inspect`."""

import argparse

from rich.console import RenderableType

from lightning_gsir.cli.data_options import add_data_options, open_data
from lightning_gsir.cli.result import Result, table
from lightning_gsir.datasets.splits import has_splits, split_corpus
from lightning_gsir.datasets.statistics import statistics
from lightning_gsir.errors import some
from lightning_gsir.features.store import FeatureStore

add_arguments = add_data_options


def run(args: argparse.Namespace) -> Result:
    corpus = open_data(args)
    if has_splits(corpus):
        split_corpus(corpus)
    FeatureStore(corpus.recipes, None).check()
    found = statistics(corpus)
    title = f"{args.path} ({corpus.format}{', synthetic' if corpus.synthetic else ''})"
    totals = [(name, found[name]) for name in ("recipes", "steps", "ingredients", "changes", "entities", "edges")]
    view: list[RenderableType] = [title, table(None, ["", "count"], totals)]
    for name in ("splits", "text"):
        if rows := found[name]:
            header = [column.replace("_", " ") for column in next(iter(rows.values()))]
            view.append(table(None, [name, *header], [(key, *row.values()) for key, row in rows.items()]))
    for name in ("change_pictures", "entity_types", "edge_labels", "encoders"):
        if found[name]:
            view.append(table(None, [name.replace("_", " "), "count"], found[name].items()))
    if missing := found["missing_files"]:
        view.append(f"{len(missing):,} of the files that it names are missing: {some(missing, 3)}")
    return Result(found, view)
