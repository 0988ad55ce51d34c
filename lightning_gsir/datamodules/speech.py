"""The base of the data modules whose rows may hold speech, alone or beside the pictures."""

from functools import cached_property
from pathlib import Path
from typing import Any

from lightning_gsir.datamodules.base import B
from lightning_gsir.datamodules.pictures import PictureData
from lightning_gsir.datamodules.spec import Spec
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.datasets.speech.join import NO_SPEECH
from lightning_gsir.errors import UserError
from lightning_gsir.features.sentences import DEFAULT_MODEL, MULTILINGUAL_MODEL
from lightning_gsir.features.speech_rows import SpeechRows
from lightning_gsir.nn.together import together
from lightning_gsir.schema import Recipe
from lightning_gsir.text.language import languages_of


class SpeechData(PictureData[B]):
    """Recipes with pictures, speech or both. Speech is read wherever the training recipes have some.

    Args:
        speech_encoder: The sentence encoder that turns speech into rows. `auto` takes an English or a multilingual
            MiniLM. If null there are no such rows, as for a model that reads the words themselves.
    """

    def __init__(self, path: str | Path = DEMO, speech_encoder: str | None = "auto", **kwargs: Any) -> None:
        super().__init__(path, **kwargs)
        self.speech_encoder = speech_encoder
        if speech_encoder not in (None, "auto"):
            self.given.add("speech_encoder")

    @property
    def hears(self) -> bool:
        return self._adopted.hears if self._adopted else self._has_speech

    @cached_property
    def _has_speech(self) -> bool:
        return any(recipe.speech for recipe in self.splits["train"])

    @cached_property
    def _has_pictures(self) -> bool:
        return any(recipe.paths() for recipe in self.corpus.recipes)

    @property
    def sees(self) -> bool:
        return super().sees and (bool(self._adopted) or self._has_pictures or not self.hears)

    @cached_property
    def speech_rows(self) -> SpeechRows | None:
        name = self._adopted.speech_encoder if self._adopted else self.speech_encoder if self.hears else None
        if name == "auto":
            name = DEFAULT_MODEL if languages_of(self.corpus.recipes) == ["en"] else MULTILINGUAL_MODEL
        return SpeechRows(name, Path(self.cache) if self.cache else None) if name else None

    def idle_options(self) -> dict[str, str]:
        idle = super().idle_options()
        if not self.hears:
            reason = "the model was trained without speech" if self._adopted else "no training recipe has speech"
            idle |= dict.fromkeys(["speech_encoder"] + ["speech"] * (not self._speech_is_hidden), reason)
        elif self._adopted and self.speech_encoder not in ("auto", self._adopted.speech_encoder):
            idle["speech_encoder"] = f"the model was trained with {self._adopted.speech_encoder or 'none'}"
        return idle

    @property
    def _speech_is_hidden(self) -> bool:
        return self.reader_options["speech"] == NO_SPEECH

    def picture_spec(self) -> dict[str, Any]:
        """`picture_width` counts the speech's columns too, so that a model need not know of them."""
        spec = (super().picture_spec() if self.sees else {}) | ({"hears": True} if self.hears else {})
        if not self.speech_rows:
            return spec
        if self.finetune:
            raise UserError("Speech cannot stand beside pictures that are fine-tuned on. Add --data.speech none.")
        speech: dict[str, Any] = {"speech_encoder": self.speech_rows.encoder, **self.speech_spec(self.speech_rows)}
        return spec | speech | {"picture_width": spec.get("picture_width", 0) + speech["speech_width"]}

    def speech_spec(self, rows: SpeechRows) -> dict[str, Any]:
        return {"speech_width": rows.width}

    def adopt(self, spec: Spec) -> None:
        vars(self).pop("speech_rows", None)
        super().adopt(spec)

    def teardown(self, stage: str) -> None:
        vars(self).pop("speech_rows", None)
        super().teardown(stage)

    def check(self, split: str, recipes: list[Recipe]) -> None:
        """Single videos may be silent. A whole split of them means that transcripts were forgotten."""
        may_be_silent = self._speech_is_hidden or split == "val" or (split == "predict" and self.sees)
        if self.hears and recipes and not may_be_silent and not any(recipe.speech for recipe in recipes):
            where = "" if split == "predict" else f" in its {split} split"
            raise UserError(
                f"The model reads speech, and {self.corpus.path} has none{where}. "
                "Give transcripts with --data.speech, or make them with `lightning transcribe`."
            )
        super().check(split, recipes)

    def encode_speech(self, recipes: list[Recipe]) -> None:
        """Shared out among the processes."""
        if self.speech_rows:
            rank, size = self.process
            with together(size):
                self.speech_rows.prepare(recipes[rank::size], self.device)
