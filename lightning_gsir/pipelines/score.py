"""Scoring a file of predictions, or a second annotation, against references."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lightning_gsir.datasets.annotations.ms_tcn_results import read_results, result_files
from lightning_gsir.datasets.captions.mart_format import read_mart_predictions
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.datasets.public.catalog import data_set_folder, is_data_set_name
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import read_json_lines, visible_files
from lightning_gsir.metrics.pairing import Pairing, pair_by_id
from lightning_gsir.metrics.protocols import default_protocol
from lightning_gsir.metrics.segments import spans
from lightning_gsir.registry import READERS, TASKS
from lightning_gsir.runs.folder import BY_RECIPE_FILE, PREDICTIONS_FILE, Run
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import Recipe
from lightning_gsir.task import Scoring, plugin_scores


@dataclass
class Comparison:
    pairing: Pairing
    scores: Scores
    synthetic: bool


def score_files(
    predictions: Path,
    references: Sequence[Path],
    protocol: str | None = None,
    by_sentence: bool = False,
    split: str | None = None,
    only_predicted: bool = False,
) -> Comparison:
    """Every score for which both sides have the fields.

    Of references with splits, `split` is scored, or else the splits that the predictions belong to.
    `only_predicted` leaves out the references with no prediction, which otherwise count against it.
    """
    gold = _read_references(sorted(references))
    predicted = _with_ids_of(gold, _read(predictions, gold))
    ids = {recipe.id for recipe in predicted}
    if predicted and not any(recipe.id in ids for recipe in gold):
        raise UserError(
            f"{predictions}: none of its {len(ids)} ids, such as '{predicted[0].id}', is among the references, "
            f"whose ids are like '{gold[0].id}'. Check --references."
        )
    splits = {split} if split else {recipe.split for recipe in gold if recipe.id in ids or not ids}
    chosen = [recipe for recipe in gold if recipe.split in splits and (recipe.id in ids or not only_predicted)]
    if not chosen:
        raise UserError(f"{references[0]}: no recipe is left to score. Check --split and --only_predicted.")

    pairing, scores = pair_by_id(predicted, chosen), Scores()
    predicted = [ours for ours, _ in pairing.pairs]
    for name in _tasks(predictions, predicted, chosen):
        scores.add(
            TASKS[name]().score(predicted, chosen, Scoring(False, protocol or default_protocol(chosen), by_sentence))
        )
        scores.values |= plugin_scores(name, predicted, chosen)
    if len(chosen) < len(gold):
        which = "predicted" if only_predicted else " and ".join(sorted(name or "unsplit" for name in splits))
        scores.notes.append(f"Scored the {len(chosen)} {which} recipes of the {len(gold)} references.")
    if not (scores.values or scores.undefined):
        raise UserError(
            f"{predictions} and {references[0]} have no text, times, graphs or pictures in common to score."
        )
    return Comparison(pairing, scores, any(recipe.synthetic for recipe in chosen))


def _tasks(path: Path, predicted: list[Recipe], gold: list[Recipe]) -> list[str]:
    """All that apply; or, for a run's predictions that its own task does not recognise, that task alone."""
    if claiming := [name for name in TASKS if TASKS[name]().claims(predicted)]:
        return claiming
    run = Run(path if path.is_dir() else path.parent)
    own = run.by_recipe()["task"] if (run.path / BY_RECIPE_FILE).is_file() else None
    applying = [name for name in TASKS if TASKS[name]().applies(predicted, gold)]
    return applying if own is None or own in applying or own in TASKS.built_in else [own]


def _read(path: Path, gold: Sequence[Recipe] = ()) -> list[Recipe]:
    """Anything that a reader takes, a run's folder, MART's predictions or MS-TCN's results. Repeated ids are kept."""
    path = data_set_folder(str(path)) if is_data_set_name(path) else path.expanduser()
    if path.is_dir() and (found := visible_files(path, PREDICTIONS_FILE)):
        path = found[0]
    if results := result_files(path):
        return read_results(results, gold)
    if path.suffix.lower() == ".jsonl":
        lines = list(read_json_lines(path))
        if lines and isinstance(lines[0][1], dict) and lines[0][1].keys() & {"rank", "pictures"}:
            raise UserError(f"{path}: holds ranks or chosen pictures. Its scores are in the metrics.json beside it.")
        return [Recipe.parse(values, f"{path}, line {number}") for number, values in lines]
    if path.is_file() and path.suffix.lower() == ".json" and not any(READERS[n]().recognises(path) for n in READERS):
        return read_mart_predictions(path)
    return open_corpus("demo" if path == Path("demo") else path).recipes


def _read_references(paths: Sequence[Path]) -> list[Recipe]:
    """A recipe that several files describe gets a reference from each."""
    files = [_read(path) for path in paths]
    for path, recipes in zip(paths, files, strict=True):
        if not recipes:
            raise UserError(f"{path}: holds no references. Check the path.")
        if repeated := [name for name, times in Counter(recipe.id for recipe in recipes).items() if times > 1]:
            raise UserError(f"{path}: {some(repeated)} given twice. Put each further reference in a file of its own.")
    gold: dict[str, Recipe] = {}
    for recipes in sorted(files, key=lambda recipes: not spans(recipes[0].steps)):  # bare paragraphs come last
        for recipe in _with_ids_of(list(gold.values()), recipes):
            if (first := gold.setdefault(recipe.id, recipe)) is not recipe:
                first.references += [recipe.steps, *recipe.references]
                first.ingredients = first.ingredients or recipe.ingredients
    return list(gold.values())


def _with_ids_of(gold: Sequence[Recipe], recipes: list[Recipe]) -> list[Recipe]:
    """Some files of a benchmark put `v_` before every id, and some do not."""
    known = {recipe.id for recipe in gold}
    if not any(recipe.id in known for recipe in recipes):
        for recipe in recipes:
            recipe.id = next(
                (name for name in (f"v_{recipe.id}", recipe.id.removeprefix("v_")) if name in known), recipe.id
            )
    return recipes
