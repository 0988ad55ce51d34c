"""A trained retriever at work on a user's own pictures."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from lightning_gsir.errors import UserError
from lightning_gsir.pipelines.illustrate import illustrate
from lightning_gsir.pipelines.parse import FlowGraphParser
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.text.language import language_among

_PICTURES_AT_ONCE = 256


class PictureFinder(Predictor):
    """A trained retriever."""

    task = "retrieval"

    def retrieve(
        self,
        action: str,
        object: str,
        gallery: Sequence[Picture | Path],
        destination: str | None = None,
        before: Picture | Path | None = None,
        video: str | Path | None = None,
    ) -> list[tuple[Picture | Path, float]]:
        """The gallery's pictures with their scores, best first. A picture is a photo, or seconds into `video`."""
        if not gallery:
            raise UserError("The gallery is empty. Give at least one picture.")
        pictures = [_picture(picture) for picture in gallery]
        change = {"action": action, "object": object, "destination": destination, "after": pictures[0]}
        change["before"] = None if before is None else _picture(before)
        recipe = Recipe.parse({"id": "query", "video": video and _picture(video), "changes": [change]}, "The query")
        recipe.language = language_among(self.spec.statistics.languages, [action, object, destination or ""])
        scores = self.similarities(recipe, pictures)[0]
        return [(gallery[index], float(scores[index])) for index in np.argsort(-scores, kind="stable")]

    def illustrate(
        self,
        video: str | Path,
        text: str | Path | Recipe,
        out: str | Path | None = None,
        parser: FlowGraphParser | None = None,
    ) -> Recipe:
        """See `pipelines.illustrate.illustrate`."""
        return illustrate(video, text, out, self, parser)

    @torch.inference_mode()
    def similarities(self, recipe: Recipe, candidates: Sequence[Picture]) -> np.ndarray:
        """How well each candidate shows the state after each change, `(changes, candidates)`.

        A change sees its `before` picture, if it has one, and its ancestors in the flow.
        """
        module = self.module
        # Only a change with an after picture is a query. Which picture does not matter: the query never sees it.
        changes = [change.model_copy(update={"after": candidates[0]}) for change in recipe.changes]
        data = self.data([recipe.model_copy(update={"changes": changes})])
        [recipe] = data.splits["test"]
        data.extract((recipe, picture) for picture in candidates)
        queries, _ = module(module.encode_pictures(data.collate([recipe], training=False).to(module.device)))
        scores = []
        for start in range(0, len(candidates), _PICTURES_AT_ONCE):
            rows = data.picture_rows(recipe, candidates[start : start + _PICTURES_AT_ONCE]).to(module.device)
            scores.append(module.similarity(queries, module.embed_pictures(module.picture_features(rows))))
        return torch.cat(scores, 1).cpu().numpy()


def _picture(picture: Picture | Path) -> Picture:
    return str(Path(picture).expanduser().resolve()) if isinstance(picture, str | Path) else float(picture)
