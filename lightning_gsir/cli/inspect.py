"""`lightning inspect`."""

import argparse

from rich.console import RenderableType

from lightning_gsir.cli.data_options import add_data_options, open_data
from lightning_gsir.cli.result import Result, table
from lightning_gsir.datasets.splits import has_splits, in_fold, official_folds, split_corpus
from lightning_gsir.datasets.statistics import statistics
from lightning_gsir.errors import UserError, some
from lightning_gsir.features.store import FeatureStore

_ALWAYS_SHOWN = ("recipes", "steps", "ingredients", "changes", "entities", "edges")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_options(parser)
    parser.add_argument("--fold", "--data.fold", type=int, help="which official split to count, from 0 (default: 0)")


def run(args: argparse.Namespace) -> Result:
    corpus = open_data(args)
    if (folds := official_folds(corpus)) or args.fold is not None:
        if not folds:
            raise UserError(f"{corpus.path} has no official folds. Leave out --fold.")
        corpus = in_fold(corpus, args.fold)
    if has_splits(corpus):
        split_corpus(corpus)
    FeatureStore(corpus.recipes, None).check()
    found = statistics(corpus)
    found["folds"] = folds
    title = f"{args.path} ({corpus.format}{', synthetic' if corpus.synthetic else ''})"
    title += f", fold {args.fold or 0} of 0 to {folds - 1}" if folds else ""
    shown = [*_ALWAYS_SHOWN, *(name for name in ("speech_lines", "classes", *corpus.counts) if found[name])]
    totals = [(name.replace("_", " "), found[name]) for name in shown]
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
