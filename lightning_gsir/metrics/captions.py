"""The scores of generated instructions. They are corpus-level: pass all the recipes at once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from lightning_gsir import limits
from lightning_gsir.errors import some
from lightning_gsir.metrics import coco
from lightning_gsir.metrics.ingredients import ingredient_counts
from lightning_gsir.metrics.meteor.score import meteor
from lightning_gsir.metrics.pairing import pair_by_id
from lightning_gsir.metrics.protocols import DEFAULT_PROTOCOL, benchmark_protocol, word_splitter
from lightning_gsir.metrics.segments import spans
from lightning_gsir.metrics.step_pairs import comparable, is_timed, paired_steps, with_listed_steps
from lightning_gsir.schema import Recipe

BLEU_KEYS = ("bleu1", "bleu2", "bleu3", "bleu4")
OVERLAP_KEYS = (*BLEU_KEYS, "meteor", "rouge_l", "cider")
_ROUNDED_SECONDS = 0.05  # files give a video's duration to a few digits


@dataclass
class CaptionScores:
    protocol: str
    scores: dict[str, float] = field(default_factory=dict)  # times 100
    undefined: dict[str, str] = field(default_factory=dict)  # a metric that is not in `scores`: why
    recipe_cider: dict[str, tuple[float, float]] = field(default_factory=dict)  # by id: the sum, and of how many
    notes: list[str] = field(default_factory=list)  # what a reader should know about the scores that are defined


class Sample(NamedTuple):
    """A paragraph or a sentence, as words joined by single spaces."""

    id: str
    predicted: str
    references: list[str]


def caption_scores(
    predicted: Sequence[Recipe],
    gold: Sequence[Recipe],
    protocol: str | None = None,
    by_sentence: bool = False,
    cider_only: bool = False,
) -> CaptionScores:
    """Score each gold recipe's paragraph, or with `by_sentence` each of its steps. A missing prediction is empty.

    `cider_only` is several times as fast, for choosing an epoch.
    """
    result = CaptionScores(protocol or DEFAULT_PROTOCOL)
    words = word_splitter(result.protocol)
    pairs = [comparable(*pair) for pair in with_listed_steps(pair_by_id(predicted, gold).pairs, by_sentence)]
    result.notes += _time_notes(pairs)
    samples = [sample for pair in pairs for sample in _samples(*pair, words, by_sentence)]
    described = {sample.id for sample in samples if any(sample.references)}
    if not described:
        why = f"the references have no words under the '{result.protocol}' protocol"
        result.undefined = dict.fromkeys(["cider"] if cider_only else OVERLAP_KEYS, why)
        return result
    if wordless := [recipe.id for recipe in gold if recipe.id not in described]:
        result.notes.append(f"Left out of the caption scores, since their references have no words: {some(wordless)}.")
        samples = [sample for sample in samples if sample.id in described]
        pairs = [pair for pair in pairs if pair[1].id in described]

    if cider_only:
        _add_cider(result, samples)
        return result
    _add_word_overlap(result, samples)
    _add_cider(result, samples)
    written = [[words(step.text or "") for step in recipe.steps] for recipe, _ in pairs if recipe.steps]
    result.scores["repetition4"] = 100 * fmean(map(repetition, written or [[]]))
    if (mentions := ingredient_counts(pairs)).gold:
        result.scores["ingredient_f1"] = mentions.f1
    else:
        result.undefined["ingredient_f1"] = "the references have no ingredient lists, or never name what is on them"
    if (by_sentence or mentions.gold) and (uneven := [pair[1].id for pair in pairs if _cannot_be_aligned(*pair)]):
        result.notes.append(f"Steps without times are paired by position, but their numbers differ in {some(uneven)}.")
    result.notes += _language_notes(gold, result.protocol)
    return result


def repetition(sentences: Sequence[Sequence[str]], n: int = 4) -> float:
    """The share of a paragraph's n-grams that it has used before. None spans two sentences."""
    counts = Counter(tuple(words[i : i + n]) for words in sentences for i in range(len(words) - n + 1))
    return 1 - len(counts) / counts.total() if counts else 0.0


def _samples(predicted: Recipe, gold: Recipe, words: Callable[[str], list[str]], by_sentence: bool) -> list[Sample]:
    def joined(texts: Sequence[str | None]) -> str:
        return " ".join(word for text in texts for word in words(text or ""))

    described = ([step.text for step in steps] for steps in (gold.steps, *gold.references))
    references = [texts for texts in described if any(texts)]
    if not references:
        return []
    if not by_sentence:
        ours = [step.text for step in predicted.steps]
        return [Sample(gold.id, joined(ours), [joined(texts) for texts in references])]
    # Another person's sentences are references only where that person saw the same steps.
    times = [(step.start, step.end) for step in gold.steps]
    alike = [steps for steps in (gold.steps, *gold.references) if [(s.start, s.end) for s in steps] == times]
    samples = []
    for place, (step, _) in enumerate(paired_steps(predicted.steps, gold.steps)):
        sentences = [joined([steps[place].text]) for steps in alike if place < len(steps)]
        samples.append(Sample(gold.id, joined([step.text]), [text for text in sentences if text] or [""]))
    return [sample for sample in samples if sample.predicted or any(sample.references)]


def _add_word_overlap(result: CaptionScores, samples: list[Sample]) -> None:
    _, ours, theirs = zip(*samples, strict=True)
    result.scores |= {key: 100 * value for key, value in zip(BLEU_KEYS, coco.bleu(ours, theirs), strict=True)}
    longest, name = max((text.count(" ") + 1, name) for name, own, others in samples for text in (own, *others))
    if longest > limits.RECIPE_WORDS:  # these two compare every word with every other
        why = f"'{name}' has {longest:,} words, past the limit of {limits.RECIPE_WORDS:,}; score by sentence"
        result.undefined |= dict.fromkeys(["meteor", "rouge_l"], why)
    else:
        result.scores |= {"meteor": 100 * meteor(ours, theirs), "rouge_l": 100 * coco.rouge_l(ours, theirs)}


def _add_cider(result: CaptionScores, samples: list[Sample]) -> None:
    ids, ours, theirs = zip(*samples, strict=True)
    if len(set(map(frozenset, theirs))) == 1:
        result.undefined["cider"] = "it weighs words by their rarity, so it needs two recipes whose references differ"
        return
    scores = 100 * coco.cider(ours, theirs)
    by_id = defaultdict(list)
    for name, score in zip(ids, scores, strict=True):
        by_id[name].append(score)
    result.scores["cider"] = float(scores.mean())
    result.recipe_cider = {name: (float(sum(own)), len(own)) for name, own in by_id.items()}


def _cannot_be_aligned(ours: Recipe, theirs: Recipe) -> bool:
    return 0 < len(ours.steps) != len(theirs.steps) and not (is_timed(ours.steps) and is_timed(theirs.steps))


def _time_notes(pairs: Sequence[tuple[Recipe, Recipe]]) -> list[str]:
    """Counts the predicted steps with times that cannot be. The benchmarks' scripts score them as they are."""
    faults: dict[str, list[str]] = defaultdict(list)
    for ours, theirs in pairs:
        annotated = set(spans(theirs.steps))
        for start, end in (span for span in spans(ours.steps) if span not in annotated):
            if end < start:
                faults["end before they start, and so overlap nothing"].append(ours.id)
            elif start < 0 or (theirs.duration and end > theirs.duration + _ROUNDED_SECONDS):
                faults["reach outside their video, and are scored as they are"].append(ours.id)
    return [
        f"Predicted steps that {fault}: {len(ids)}, in {some(dict.fromkeys(ids))}." for fault, ids in faults.items()
    ]


def _language_notes(gold: Sequence[Recipe], protocol: str) -> list[str]:
    notes = []
    if protocol == "mart" and benchmark_protocol(gold) != "mart":
        notes.append(
            "The 'mart' protocol erases the accented and non-Latin letters of this text; 'unicode' keeps them."
        )
    if any(not recipe.language.lower().startswith("en") for recipe in gold):
        notes.append("METEOR's stems, synonyms and paraphrases are English: other languages match by exact words.")
    return notes
