"""The base of the data modules whose batches hold pictures."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.base import B, RecipeData
from lightning_gsir.datamodules.spec import Spec
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError
from lightning_gsir.features.encoder import Encoder, can_run, canonical_name, load_encoder
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.video.pictures import read_pictures


class PictureData(RecipeData[B]):
    """Recipes with features, stored or extracted.

    Args:
        encoder: Encodes the pictures that have no stored features: a timm model, or a registered encoder.
        fps: Frames a second that are taken from a video.
        cache: The folder for extracted features. By default, the user's cache folder.
        finetune: Give the model pixels, and train the encoder with it.
    """

    def __init__(
        self,
        path: str | Path = DEMO,
        encoder: str | None = None,
        fps: float = 2.0,
        cache: str | Path | None = None,
        finetune: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(path, **kwargs)
        if finetune and not encoder:
            raise UserError("data.finetune needs an encoder to train. Name one with --data.encoder.")
        self.encoder, self.fps, self.cache, self.finetune = encoder, fps, cache, finetune

    def usable(self, recipe: Recipe) -> Recipe:
        """Stored features are of no use to an encoder in training."""
        return recipe.model_copy(update={"features": None}) if self.finetune else recipe

    @cached_property
    def store(self) -> FeatureStore:
        return FeatureStore(self.corpus.recipes, self.encoder, self.fps, Path(self.cache) if self.cache else None)

    def picture_spec(self) -> dict[str, Any]:
        """The part of the spec that says which features the model takes."""
        store = self.store
        return {"encoder": store.encoder, "picture_width": store.width, "fps": store.fps, "finetune": self.finetune}

    @property
    def sees(self) -> bool:
        return "picture_width" in self.spec

    def adopt(self, spec: Spec) -> None:
        super().adopt(spec)
        if not self.sees:
            return
        if self.finetune and not spec.finetune:
            raise UserError("The model holds no picture encoder to train. Leave out data.finetune.")
        runnable = spec.encoder and can_run(spec.encoder) and ":" not in spec.encoder  # see `FeatureStore`
        encoder = self.encoder or (spec.encoder if runnable else None)
        if (encoder, spec.finetune) != (self.encoder, self.finetune):  # the model says how its pictures are encoded
            for stale in ("store", *(("corpus", "splits") if spec.finetune != self.finetune else ())):
                vars(self).pop(stale, None)
            self.encoder, self.finetune = encoder, spec.finetune
        trained, given = spec.encoder, self.store.encoder
        if (trained, spec["picture_width"]) != (given, self.store.width):
            raise UserError(
                f"The model was trained on features of {trained or 'an unnamed encoder'} ({spec['picture_width']} "
                f"wide), but {self.corpus.path} has those of {given or 'an unnamed encoder'} ({self.store.width} "
                "wide). Use features of the model's own encoder."
            )

    def extract(
        self,
        pictures: Iterable[tuple[Recipe, Picture]] = (),
        clips: Iterable[Recipe] = (),
        timelines: Iterable[Recipe] = (),
    ) -> None:
        """Check these features, and extract the missing ones, shared out among the processes."""
        if self.finetune and not self.needs_answers:  # with answers, the controls want the pretrained features
            return
        rank, size = self.process
        self.store.prepare(pictures, clips, timelines, rank=rank, world_size=size, device=str(self.device))
        if self.trainer and size > 1:
            self.trainer.strategy.barrier()

    def picture_rows(self, recipe: Recipe, pictures: Sequence[Picture]) -> Tensor:
        """Features `(n, width)`; or, when fine-tuning, pixels `(n, 3, height, width)` for the module to encode."""
        if not pictures:
            return torch.empty(0)
        if self.finetune:
            return torch.stack([self._pixel_encoder.preprocess(image) for image in read_pictures(recipe, pictures)])
        return torch.from_numpy(np.stack([self.store.picture(recipe, picture) for picture in pictures])).float()

    @cached_property
    def _pixel_encoder(self) -> Encoder:
        return load_encoder(canonical_name(str(self.encoder)), pretrained=False)  # only its preprocessing is used
