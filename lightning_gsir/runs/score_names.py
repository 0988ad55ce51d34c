"""How a score is headed in a table, and which way is better."""

from lightning_gsir.registry import METRICS

_HEADERS = {
    **{f"r{k}": f"R@{k}" for k in (1, 5, 10)},
    **{f"bleu{n}": f"BLEU-{n}" for n in (1, 2, 3, 4)},
    **{f"f1_{overlap}": f"F1@{overlap}" for overlap in (10, 25, 50)},
    **{f"within_r{k}": f"R@{k} in its recipe" for k in (1, 5, 10)},
    "medr": "MedR",
    "within_medr": "MedR in its recipe",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr-D",
    "repetition4": "Repetition",
    "ingredient_step_f1": "Ingredient→step F1",
    "step_step_f1": "Step→step F1",
    "soda_c": "SODA_c",
    "dense_cider": "Dense CIDEr-D",
    "dense_meteor": "Dense METEOR",
    "accuracy": "Accuracy",
    "edit": "Edit",
    "step_recall": "Step recall",
    "mean_iou": "Mean IoU",
    "not_shown_recall": "Not-shown recall",
}
_DETAILS = {"bleu1", "bleu2", "bleu3", "loss", "gallery", "within_r5", "within_r10", "within_medr"}
for _kind in ("entity", "edge", "segment", "ingredient", "picture"):
    for _key, _measure in {"f1": "F1", "precision": "precision", "recall": "recall"}.items():
        _HEADERS[f"{_kind}_{_key}"] = f"{_kind.capitalize()} {_measure}"
        _HEADERS[f"{_kind}_{_key}_gold_entities"] = f"{_kind.capitalize()} {_measure}, gold entities"
        _DETAILS |= set() if _key == "f1" else {f"{_kind}_{_key}", f"{_kind}_{_key}_gold_entities"}
_LOWER_IS_BETTER = {"medr", "within_medr", "repetition4"}


def header(score: str) -> str:
    return _HEADERS.get(score, score)


def is_detail(score: str) -> bool:
    """Whether a paper's table would leave it out."""
    return score in _DETAILS


def is_built_in(score: str) -> bool:
    return score in _HEADERS


def higher_is_better(score: str) -> bool | None:
    """None where neither holds, as for the gallery's size, or where a plugin's metric does not say."""
    if score in _HEADERS:
        return score not in _LOWER_IS_BETTER
    return getattr(METRICS[score], "higher_is_better", None) if score in list(METRICS) else None
