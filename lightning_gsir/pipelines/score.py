"""Scoring a file of predictions, or a second annotation, against references."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lightning_gsir.datasets.captions.mart_format import read_mart_predictions
from lightning_gsir.datasets.corpus import records
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import read_json_lines, visible_files
from lightning_gsir.metrics.agreement import agreement
from lightning_gsir.metrics.captions import caption_scores
from lightning_gsir.metrics.dense import dense_scores
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.pairing import Pairing, pair_by_id
from lightning_gsir.metrics.segments import pooled_segment_counts, spans
from lightning_gsir.metrics.structure import structure_scores, trivial_structure
from lightning_gsir.registry import METRICS, READERS
from lightning_gsir.runs.folder import PREDICTIONS_FILE
from lightning_gsir.schema import Recipe


@dataclass
class Comparison:
    pairing: Pairing
    scores: dict[str, float] = field(default_factory=dict)
    counts: dict[str, Counts] = field(default_factory=dict)  # of entities, edges, pictures and segments
    control: dict[str, float] = field(default_factory=dict)  # the scores of the trivial structure
    protocol: str | None = None
    undefined: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    synthetic: bool = False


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
    gold = _read_references(references)
    predicted = _with_ids_of(gold, _read(predictions))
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

    result = _compare(predicted, chosen, protocol or chosen[0].protocol, by_sentence)
    if len(chosen) < len(gold):
        which = "predicted" if only_predicted else " and ".join(sorted(name or "unsplit" for name in splits))
        result.notes.append(f"Scored the {len(chosen)} {which} recipes of the {len(gold)} references.")
    if not (result.scores or result.counts or result.undefined):
        raise UserError(
            f"{predictions} and {references[0]} have no text, times, graphs or pictures in common to score."
        )
    return result


def _compare(predicted: list[Recipe], gold: list[Recipe], protocol: str | None, by_sentence: bool) -> Comparison:
    result = Comparison(pair_by_id(predicted, gold), synthetic=any(recipe.synthetic for recipe in gold))
    predicted = [ours for ours, _ in result.pairing.pairs]
    our_steps, their_steps = ([step for recipe in side for step in recipe.steps] for side in (predicted, gold))
    written = any(step.text for step in their_steps) and (not our_steps or any(s.text is not None for s in our_steps))
    timed = bool(spans(our_steps) and spans(their_steps))

    if written:
        if by_sentence and len(their_steps) <= len(gold) < len(our_steps) and not spans(their_steps):
            raise UserError("The references are whole paragraphs. For --by_sentence, give references that have steps.")
        captions = caption_scores(predicted, gold, protocol, by_sentence)
        result.scores, result.undefined, result.notes = captions.scores, captions.undefined, captions.notes
        result.protocol = captions.protocol
    if structure := structure_scores(predicted, gold):
        result.scores |= structure
        result.control = structure_scores([trivial_structure(recipe) for recipe in gold], gold)
    if timed:
        result.counts["segment"] = pooled_segment_counts(predicted, gold)
        if untimed := [recipe.id for recipe in predicted if len(spans(recipe.steps)) < len(recipe.steps)]:
            result.notes.append(f"The scores of times leave out the steps that have none, in {some(untimed)}.")
    if timed and written:
        result.scores |= dense_scores(predicted, gold, protocol)
    if any(recipe.graph or recipe.changes for recipe in predicted):
        result.counts |= agreement(result.pairing.pairs)

    tasks = {"generation": written, "step_finding": timed, "flow_graph": "entity" in result.counts}
    for name in METRICS:
        if tasks.get((metric := METRICS[name]).task):
            result.scores[name] = float(metric()(records(predicted, Path()), gold))
    return result


def _read(path: Path) -> list[Recipe]:
    """Anything that a reader takes, a run's folder, or MART's predictions. Repeated ids are kept."""
    path = path.expanduser()
    if path.is_dir() and (found := visible_files(path, PREDICTIONS_FILE)):
        path = found[0]
    if path.suffix.lower() == ".jsonl":
        lines = list(read_json_lines(path))
        if lines and isinstance(lines[0][1], dict) and "rank" in lines[0][1]:
            raise UserError(f"{path}: holds a retriever's ranks. Its scores are in the metrics.json beside it.")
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
