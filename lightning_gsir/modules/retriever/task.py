"""The task of retrieval."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.corpus import relative
from lightning_gsir.reports.examples import Example, read_shown
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.task import Task

_SHOWN = 5  # of a query's best pictures


class Retrieval(Task):
    """A prediction is a `Ranking`. It is scored within the whole split's gallery, which only the scorer has."""

    data_module = "gsir"
    scorer = "lightning_gsir.callbacks.retrieval:RetrievalScorer"
    predictor = "lightning_gsir.pipelines.retrieve:PictureFinder"
    main = "r1"
    reports = "r1 r5 r10 medr within_r1 within_r5 within_r10 within_medr gallery random cosine zero_shot"
    tables = "retrieved_pictures", "figures"

    def records(self, predictions: list[Any], folder: Path) -> list[dict[str, Any]]:
        start = folder.resolve()

        def named(recipe_id: str, picture: Picture) -> dict[str, Any]:
            return {"id": recipe_id, "picture": relative(picture, start) if isinstance(picture, str) else picture}

        return [
            {"id": ranking.id, "change": change, "rank": rank, "top": [named(*picture) for picture in top]}
            for ranking in predictions
            for change, rank, top in zip(ranking.changes, ranking.ranks, ranking.top, strict=True)
        ]

    def examples(self, lines: list[Any], gold: dict[str, Recipe], folder: Path, most: int | None) -> list[Example]:
        """The worst queries first."""

        def pictures(line: Any) -> dict[str, tuple[str, Picture | None]]:
            change, top = gold[line["id"]].changes[line["change"]], {}
            for place, found in enumerate(line["top"][:_SHOWN], 1):
                at = found["picture"]
                top[f"top {place}"] = found["id"], os.path.normpath(folder / at) if isinstance(at, str) else at
            return {"before": (line["id"], change.before), **top, "true": (line["id"], change.after)}

        lines = sorted(lines, key=lambda line: -line["rank"])[:most]
        shown, examples = read_shown((picture for line in lines for picture in pictures(line).values()), gold), []
        for line in lines:
            change, right = gold[line["id"]].changes[line["change"]], ("true", f"top {line['rank']}")
            text = f"{change.action}: {change.object}" + (f" → {change.destination}" if change.destination else "")
            row = {n: shown.get(p) and replace(shown[p], is_answer=n in right) for n, p in pictures(line).items()}
            examples.append(Example(line["id"], text, [{"rank": line["rank"], **row}]))
        return examples
