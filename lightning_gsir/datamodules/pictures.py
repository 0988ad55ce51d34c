"""The base of the data modules whose batches hold pictures."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from lightning_gsir.datamodules.base import B, RecipeData
from lightning_gsir.datamodules.spec import Spec
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.features.names import can_run, canonical_name, load_encoder
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.nn.together import together
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.video.pictures import read_pictures

_FPS = 2.0


class PictureData(RecipeData[B]):
    """Recipes with features, stored or extracted.

    Args:
        encoder: Encodes the pictures that have no stored features: a timm model, or a registered encoder.
        fps: Frames a second that are taken from a video.
        cache: The folder for extracted features. By default, the user's cache folder.
        finetune: Give the model pixels, and train the encoder with it.
    """

    samples_by_rate: ClassVar[bool] = False  # whether it takes clips or whole videos, and not single moments

    def __init__(
        self,
        path: str | Path = DEMO,
        encoder: str | None = None,
        fps: float = _FPS,
        cache: str | Path | None = None,
        finetune: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(path, **kwargs)
        if finetune and not encoder:
            raise UserError("data.finetune needs an encoder to train. Name one with --data.encoder.")
        self.encoder, self.fps, self.cache, self.finetune = encoder, fps, cache, finetune
        self.given |= {name for name, default in (("encoder", None), ("fps", _FPS)) if getattr(self, name) != default}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_pixel_encoder"}

    def usable(self, recipe: Recipe) -> Recipe:
        """Stored features are of no use to an encoder in training."""
        return recipe.model_copy(update={"features": None}) if self.finetune else recipe

    @cached_property
    def store(self) -> FeatureStore:
        recipes, cache = self.corpus.recipes, Path(self.cache) if self.cache else None
        others = {recipe.features.encoder for recipe in recipes if recipe.features} - {None, self.encoder}
        return FeatureStore(recipes, None if others and "encoder" not in self.given else self.encoder, self.fps, cache)

    def idle_options(self) -> dict[str, str]:
        idle, stored = super().idle_options(), all(recipe.features for recipe in self.corpus.recipes)
        if not self.sees:
            return idle | dict.fromkeys(("encoder", "fps"), "the model sees no pictures")
        if self.encoder and canonical_name(self.encoder) != (made_by := self.store.encoder):
            idle["encoder"] = f"it has stored features of {made_by or 'an unnamed encoder'} (`extract` makes others)"
        if not (self.samples_by_rate and any(r.video or (r.features and r.features.fps) for r in self.corpus.recipes)):
            idle["fps"] = "this task takes single pictures from it"
        elif stored and self.fps != self.store.fps:
            idle["fps"] = f"its stored features have {self.store.fps:g} rows a second"
        return idle

    def config(self) -> dict[str, Any]:
        """With the encoder and the rate that the features really have."""
        config = super().config()
        real = {"encoder": self.store.encoder, "fps": self.store.fps} if self.sees else {"encoder": None}
        config["init_args"] |= {name: value for name, value in real.items() if name in config["init_args"]}
        return config

    def picture_spec(self) -> dict[str, Any]:
        """The part of the spec that says which features the model takes."""
        store = self.store
        return {"encoder": store.encoder, "picture_width": store.width, "fps": store.fps, "finetune": self.finetune}

    @property
    def sees(self) -> bool:
        return not self._adopted or self._adopted.sees

    def adopt(self, spec: Spec) -> None:
        self._adopted = spec
        if self.sees:
            self._take_pictures_as(spec)
        super().adopt(spec)

    def spec_from(self, start: Spec) -> Spec:
        if (encoder := self._encoder_for(start)) != self.encoder:
            self.encoder = encoder
            vars(self).pop("store", None)
        return super().spec_from(start)

    def _encoder_for(self, spec: Spec) -> str | None:
        """The model's, unless the user named one. One that must be fetched or opened needs the user's word."""
        runnable = spec.encoder and can_run(spec.encoder) and ":" not in spec.encoder
        return spec.encoder if runnable and "encoder" not in self.given else self.encoder

    def _take_pictures_as(self, spec: Spec) -> None:
        """The model says how its pictures are encoded, and at which rate videos are sampled."""
        if self.finetune and not spec.finetune:
            raise UserError("The model holds no picture encoder to train. Leave out data.finetune.")
        encoder = self._encoder_for(spec)
        fps = spec.statistics.fps if self.samples_by_rate and spec.statistics.fps else self.fps
        if "fps" in self.given and fps != self.fps:
            raise UserError(f"The model was trained on {fps:g} frames a second, not {self.fps:g}. Leave out data.fps.")
        if (encoder, fps, spec.finetune) != (self.encoder, self.fps, self.finetune):
            for stale in ("store", *(("corpus", "splits", "_provenance") if spec.finetune != self.finetune else ())):
                vars(self).pop(stale, None)
            self.encoder, self.fps, self.finetune = encoder, fps, spec.finetune
        trained, width, given = spec.encoder, spec["picture_width"] - spec.speech_width, self.store.encoder
        if (trained, width) != (given, self.store.width):
            raise UserError(
                f"The model was trained on features of {trained or 'an unnamed encoder'} ({width} "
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
        with together(size):
            self.store.prepare(pictures, clips, timelines, rank=rank, world_size=size, device=str(self.device))

    def picture_rows(self, recipe: Recipe, pictures: Sequence[Picture]) -> Tensor:
        """Features `(n, width)`; or, when fine-tuning, pixels `(n, 3, height, width)` for the module to encode."""
        if not pictures:
            return torch.empty(0)
        if self.finetune:
            return torch.stack([self._pixel_encoder.preprocess(image) for image in read_pictures(recipe, pictures)])
        return torch.from_numpy(np.stack([self.store.picture(recipe, picture) for picture in pictures])).float()

    @cached_property
    def _pixel_encoder(self) -> Encoder:
        with torch.random.fork_rng([]):  # it is built in the midst of a run, and only its preprocessing is used
            return load_encoder(canonical_name(str(self.encoder)), pretrained=False)
