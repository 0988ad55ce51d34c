"""A trained retriever at work on a user's own pictures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.errors import UserError
from lightning_gsir.features.stored import StoredMatrix
from lightning_gsir.metrics.retrieval import candidate_scores
from lightning_gsir.nn.changes import rows_or_zeros
from lightning_gsir.nn.kernels import fast_kernels
from lightning_gsir.pipelines.illustrate import illustrate
from lightning_gsir.pipelines.parse import FlowGraphParser
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.text.language import language_among

_PICTURES_AT_ONCE, _ROWS_AT_ONCE = 256, 1024


class Found(NamedTuple):
    """A row for each change, recipe by recipe, and a column for each of its best pictures, best first."""

    pictures: np.ndarray  # indexes of the gallery
    scores: np.ndarray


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
        sentence: str | None = None,
    ) -> list[tuple[Picture | Path, float]]:
        """The gallery's pictures with their scores, best first. A picture is a photo, or seconds into `video`.

        `sentence` is the whole instruction, if there is one.
        """
        if not gallery:
            raise UserError("The gallery is empty. Give at least one picture.")
        pictures = [_picture(picture) for picture in gallery]
        change = {"action": action, "object": object, "destination": destination, "after": pictures[0]}
        change["before"] = None if before is None else _picture(before)
        record = {"id": "query", "video": video and _picture(video), "changes": [change]}
        if sentence:
            record |= {"steps": [{"text": sentence}], "changes": [change | {"step": 0}]}
        recipe = Recipe.parse(record, "The query")
        recipe.language = language_among(self.spec.statistics.languages, [action, object, destination or ""])
        scores = self.similarities(recipe, pictures)[0]
        return [(gallery[index], float(scores[index])) for index in np.argsort(-scores, kind="stable")]

    @torch.inference_mode()
    def search(self, recipes: Sequence[Recipe], gallery: Sequence[str | Path] | str | Path, top: int = 10) -> Found:
        """The `top` pictures for every change of these recipes, in a gallery of any size.

        `gallery` is a list of photos, or a `.npy` file with a row of the run's features for each picture.
        """
        asked = [_without_answers(recipe) for recipe in recipes if recipe.changes]
        if not asked or top < 1:
            raise UserError("There is nothing to search for. Give recipes with `changes`, and a `top` of 1 or more.")
        holder, photos = self._holder_of(gallery, asked[0].changes[0].action)
        data = self.data([holder, *asked])
        holder, *asked = data.splits["test"]
        data.extract((holder, photo) for photo in photos)
        with fast_kernels(self.device, self.module.gains_from_cpu_kernels):
            queries = torch.cat([self._embed_changes(data, some) for some in _cut(asked, data.eval_batch_size)])
            if holder.features:
                matrix = StoredMatrix(holder.features)
                parts = _cut(range(matrix.rows), _ROWS_AT_ONCE)
                pictures = self._embed_gallery((torch.tensor(matrix[rows]) for rows in parts), matrix.rows)
            else:
                parts = _cut(photos, _PICTURES_AT_ONCE)
                pictures = self._embed_gallery((data.picture_rows(holder, some) for some in parts), len(photos))
            _, best = self.module.rank(queries, pictures, queries.new_zeros(len(queries), dtype=torch.long), top)
            scores = candidate_scores(queries, pictures, best, self.module.similarity)
        return Found(best.cpu().numpy(), scores.cpu().numpy())

    def _holder_of(self, gallery: Sequence[str | Path] | str | Path, action: str) -> tuple[Recipe, list[Picture]]:
        """A recipe through which the gallery is checked and read as any data is, and its photos.

        Its one change borrows a query's `action`, since text that is not in the cache would load the text encoder.
        """
        record: dict[str, Any] = {"id": "the gallery", "language": (self.spec.statistics.languages or ["en"])[0]}
        photos = [] if isinstance(gallery, str | Path) else [_picture(photo) for photo in gallery]
        if isinstance(gallery, str | Path):
            if self.spec.finetune:
                raise UserError(f"{self.path}: it trained its own picture encoder. Give the gallery as photos.")
            record["features"] = {"path": _picture(gallery), "fps": 1, "encoder": self.spec.encoder}
        elif not photos:
            raise UserError("The gallery is empty. Give at least one picture.")
        record["changes"] = [{"action": action, "after": photos[0] if photos else 0.0}]
        return Recipe.parse(record, "The gallery"), photos

    def _embed_changes(self, data: Any, recipes: list[Recipe]) -> Tensor:
        batch, (_, row_of) = data.collate(recipes, training=False).to(self.device), data.changes_of(recipes)
        pictures = self.module.encode_pictures(batch).pictures if len(batch.pictures) else batch.pictures
        vectors = self.module.embed_changes(batch.changes, rows_or_zeros(pictures, batch.before))
        return vectors[[row_of[change] for change in sorted(row_of)]]

    def _embed_gallery(self, parts: Iterable[Tensor], count: int) -> Tensor:
        """Into one matrix, since joining the parts would take twice the memory."""
        pictures, done = torch.empty(0), 0
        for rows in parts:
            vectors = self.module.embed_pictures(self.module.picture_features(rows.to(self.device)))
            pictures = pictures if done else vectors.new_empty(count, vectors.shape[1])
            pictures[done : done + len(rows)] = vectors
            done += len(rows)
        return pictures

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
        parts = (data.picture_rows(recipe, some) for some in _cut(candidates, _PICTURES_AT_ONCE))
        pictures = self._embed_gallery(parts, len(candidates))
        return torch.cat([module.similarity(queries, some) for some in pictures.split(_ROWS_AT_ONCE)], 1).cpu().numpy()


def _cut(items: Any, size: int) -> list[Any]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _without_answers(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"changes": [c.model_copy(update={"after": None}) for c in recipe.changes]})


def _picture(picture: Picture | Path) -> Picture:
    return str(Path(picture).expanduser().resolve()) if isinstance(picture, str | Path) else float(picture)
