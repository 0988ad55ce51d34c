"""`lightning score`"""

import argparse
from pathlib import Path

from lightning_gsir.cli.result import Result, table
from lightning_gsir.console import note
from lightning_gsir.errors import some
from lightning_gsir.metrics.protocols import PROTOCOLS
from lightning_gsir.runs.scores import Scores, flatten

_UNPAIRED = {
    "missing": "with no prediction, counted as empty unless you pass --only_predicted",
    "unknown": "with no reference, not scored",
    "duplicates": "predicted more than once, of which the first counts",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions",
        type=Path,
        help="a run's folder, predictions.jsonl, MART's JSON, MS-TCN's result files or a data set",
    )
    parser.add_argument(
        "--references",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        metavar="FILE",
        help="data sets, by path or name, or MART's paragraphs",
    )
    parser.add_argument(
        "--protocol", type=str.lower, choices=PROTOCOLS, help="default: mart for YouCook2's formats, else unicode"
    )
    parser.add_argument("--by_sentence", action="store_true", help="score each step instead of each paragraph")
    parser.add_argument(
        "--split", type=str.lower, choices=["train", "val", "test"], help="default: those that the predictions are in"
    )
    parser.add_argument("--only_predicted", action="store_true", help="leave out references with no prediction")


def run(args: argparse.Namespace) -> Result:
    from lightning_gsir.pipelines.score import score_files

    result = score_files(
        args.predictions, args.references, args.protocol, args.by_sentence, args.split, args.only_predicted
    )
    scores = result.scores
    value = flatten(scores) | {"recipes": len(result.pairing.pairs)}
    for kind, meaning in _UNPAIRED.items():
        ids = getattr(result.pairing, kind)
        value |= {kind: len(ids), f"{kind.removesuffix('s')}_ids": ids}
        if ids:
            note(f"{len(ids)} {kind} ({meaning}): {some(ids)}")
    for message in scores.remarks():
        note(message)

    title = f"Scores of {value['recipes']} {'synthetic ' * result.synthetic}recipes"
    if scores.protocol:
        value |= {"unit": "sentence" if args.by_sentence else "paragraph"}
        title += f", by {value['unit']}, under the '{scores.protocol}' protocol"
    value |= {"undefined": scores.undefined, "notes": scores.notes} | ({"synthetic": True} if result.synthetic else {})

    header, in_counts = (
        ["score", "value", *(f"{name} (control)" for name in scores.controls)],
        Scores.of_counts(scores.counts),
    )
    rows: list[list[object]] = [
        [name, score, *(control.get(name) for control in scores.controls.values())]
        for name, score in scores.values.items()
        if name not in in_counts.values
    ]
    counted: list[list[object]] = [
        [kind, c.precision, c.recall, c.f1, c.matched, c.predicted, c.gold] for kind, c in scores.counts.items()
    ]
    tables = [(header, rows), (["", "precision", "recall", "F1", "matched", "predicted", "gold"], counted)]
    return Result(value, [title, *(table(None, names, rows) for names, rows in tables if rows)])
