"""A data set's videos and photos, encoded into a corpus folder with features."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from lightning_gsir.datasets.corpus import RECIPES_FILE, records, write_corpus
from lightning_gsir.errors import UserError, some
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.files import read_json_lines
from lightning_gsir.identity import digest
from lightning_gsir.pipelines.feature_files import FeatureFile, write_feature_files
from lightning_gsir.pipelines.shares import in_shares
from lightning_gsir.schema import Corpus, Features, Recipe


def _has_step_photos(recipe: Recipe) -> bool:
    return any(step.image for step in recipe.steps)


def _change_photos(recipe: Recipe) -> list[str]:
    return [photo for change in recipe.changes for photo in (change.before, change.after) if isinstance(photo, str)]


def _file_names(recipes: list[Recipe]) -> list[str]:
    """The id, where it is a plain name that is unique in any letter case; so no id leads out of the folder."""
    plain = [re.sub(r"[^\w-]+", "_", recipe.id)[:60] for recipe in recipes]
    uses = Counter(name.casefold() for name in plain)
    return [
        f"{name}.npy" if uses[name.casefold()] == 1 else f"{name}-{digest(recipe.id)[:8]}.npy"
        for name, recipe in zip(plain, recipes, strict=True)
    ]


@dataclass
class Extraction:
    """A video gives `fps` rows a second, and photos one row a step. Features that the data already has are replaced."""

    corpus: Corpus
    encoder: str
    out: Path
    fps: float = 2.0
    cache: Path | None = None
    on_gpu: bool = False

    def __post_init__(self) -> None:
        changed = {"features": None, "protocol": self.corpus.protocol}
        self.recipes = [recipe.model_copy(update=changed) for recipe in self.corpus.recipes]
        if bare := [r.id for r in self.recipes if not (r.video or _has_step_photos(r) or _change_photos(r))]:
            raise UserError(f"{self.corpus.path}: no video or photos to encode for {some(bare)}. Add their paths.")
        self.store = FeatureStore(self.recipes, self.encoder, self.fps, self.cache)
        self.extracted = list(map(self._with_features, self.recipes, _file_names(self.recipes)))
        for folder in (self.out, self.out / "features"):
            if folder.is_file():
                raise UserError(f"{folder}: is a file, where a folder is needed. Choose another --out.")
        existing = self.out / RECIPES_FILE
        if existing.is_file() and [line for _, line in read_json_lines(existing)] != records(self.extracted, self.out):
            raise UserError(f"{self.out}: holds another corpus. Choose another --out, so that nothing is overwritten.")

    def run(self, devices: int = 1, plugins: Sequence[Path] = ()) -> None:
        """On `devices` new processes; or, under torchrun, on those that it started."""
        if in_shares(self._encode_share, devices, self.on_gpu, plugins):
            self._write()

    def _with_features(self, recipe: Recipe, name: str) -> Recipe:
        if not (recipe.video or _has_step_photos(recipe)):
            return recipe  # the photos of its changes have no rows, and stay in the cache
        path, fps = str(self.out.resolve() / "features" / name), self.fps if recipe.video else None
        features = Features(path=path, fps=fps, per_step=fps is None, encoder=self.store.encoder)
        return recipe.model_copy(update={"features": features})

    def _encode_share(self, rank: int, size: int, device: str) -> None:
        self.store.prepare(
            pictures=[(recipe, photo) for recipe in self.recipes for photo in _change_photos(recipe)],
            clips=[recipe for recipe in self.recipes if not recipe.video and _has_step_photos(recipe)],
            timelines=[recipe for recipe in self.recipes if recipe.video],
            rank=rank,
            world_size=size,
            device=device,
        )

    def _rows(self, recipe: Recipe) -> np.ndarray:
        if recipe.video:
            return self.store.timeline(recipe)[0]
        return np.concatenate([self.store.clip(recipe, step) for step in range(len(recipe.steps))])

    def _write(self) -> None:
        sources = records(self.extracted, self.out)
        files = [
            FeatureFile(Path(extracted.features.path), source, partial(self._rows, recipe))
            for recipe, extracted, source in zip(self.recipes, self.extracted, sources, strict=True)
            if extracted.features
        ]
        write_feature_files(files, self.out)
        if not (self.out / RECIPES_FILE).is_file():  # one that is there holds these very records
            write_corpus(self.extracted, self.out)  # last, so that a folder with this file is whole
