"""Scoring a generator on the steps that a step finder's run found."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from lightning_gsir.datasets.corpus import CorpusReader, records
from lightning_gsir.errors import UserError
from lightning_gsir.files import write_json, write_json_lines
from lightning_gsir.identity import content_identity, digest
from lightning_gsir.registry import TASKS
from lightning_gsir.runs.data import corpus_of
from lightning_gsir.runs.folder import BY_RECIPE_FILE, METRICS_FILE, PREDICTIONS_FILE, Run
from lightning_gsir.runs.scores import flatten
from lightning_gsir.task import Scoring
from lightning_gsir.training.commands import evaluate


def described(generators: list[Run], finders: list[Run], folder: Path, options: Sequence[str] = ()) -> list[Run]:
    """For each fold and seed, a folder with the generator's text for the finder's steps, scored by text and times.

    A generator that is its own finder is scored in the same way, on the true steps. `options` are those of `predict`.
    """
    if [run.path.name for run in generators] != [run.path.name for run in finders]:
        raise UserError(
            f"{generators[0].path.parent} and {finders[0].path.parent} have other folds. Give both the same."
        )
    outs = [Run(folder / run.path.parent.name / run.path.name) for run in finders]
    for runs in zip(generators, finders, outs, strict=True):
        _describe(*runs, options)
    return outs


def _describe(generator: Run, finder: Run, out: Run, options: Sequence[str]) -> None:
    found = finder.path / PREDICTIONS_FILE
    made_from = digest(content_identity(generator.checkpoint()), content_identity(found))
    if out.finished and out.by_recipe().get("made_from") == made_from:
        return
    if finder.by_recipe()["recipes"].keys() != generator.by_recipe()["recipes"].keys():
        raise UserError(f"{finder.path} and {generator.path} were tested on other recipes. Give both the same data.")
    out.begin(generator.config() | {"steps_from": finder.path.parent.name.rpartition("-")[0]})
    with TemporaryDirectory() as scratch:  # `predict` writes a metrics.json, which would mark `out` as finished
        if finder != generator:
            evaluate("predict", generator.path, options=["--data.path", str(found), *options], out=Path(scratch))
        written = CorpusReader().read(found if finder == generator else Path(scratch, PREDICTIONS_FILE)).recipes
    write_json_lines(out.path / PREDICTIONS_FILE, records(written, out.path))

    true, tested = {recipe.id: recipe for recipe in corpus_of(generator).recipes}, generator.metrics()
    gold = [true[recipe.id] for recipe in written]
    how = Scoring(False, tested.get("protocol"), generator.config()["data"]["init_args"].get("by_sentence", False))
    scores = TASKS["generation"]().score(written, gold, how)
    scores.add(TASKS["step_finding"]().score(written, gold, how))
    write_json(out.path / BY_RECIPE_FILE, generator.by_recipe() | {"recipes": scores.by_recipe, "made_from": made_from})
    write_json(out.path / METRICS_FILE, flatten(scores, "test/") | {"synthetic": bool(tested.get("synthetic"))})
