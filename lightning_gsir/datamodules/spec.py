"""`Spec`: what a model takes from its training data. Each task adds its own fields."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lightning_gsir.text.tokenizers import Tokenizer


class Statistics(BaseModel):
    """What is measured on the training data, and shapes no weight. A run that starts from another measures anew."""

    model_config = ConfigDict(defer_build=True)

    trained_on: list[str] = Field([], repr=False)  # recognises the training recipes, so that none is ever scored
    digest: str | None = None  # of the training and validation recipes with their files, to tell an edit on resuming
    sources: list[str] = []  # the names of the data sets that it was trained on, for pages
    languages: list[str] = []
    fps: float | None = None  # of the pictures' features


class Spec(BaseModel):
    """What fixes the shapes and the meaning of the weights, such as widths and vocabularies; and `statistics`.

    `spec["name"]` reads a field of either. A plugin's data module may add fields that hold plain values.
    """

    model_config = ConfigDict(extra="allow", defer_build=True)

    statistics: Statistics
    pretrained: bool = True  # False when all weights will come from a checkpoint, so that none need be downloaded
    encoder: str | None = None  # that made the pictures' features
    finetune: bool = False  # the model holds that encoder
    hears: bool = False  # it was trained with speech
    speech_encoder: str | None = None  # that made the speech's vectors
    speech_width: int = 0  # so many of a row's columns, the last ones, are those

    @model_validator(mode="before")
    @classmethod
    def _statistics_apart(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        values, statistics = dict(values), dict(values.get("statistics", {}))
        kind: Any = cls.model_fields["statistics"].annotation
        statistics |= {name: values.pop(name) for name in values.keys() & kind.model_fields.keys()}
        return values | {"statistics": statistics}

    @property
    def sees(self) -> bool:
        """Whether the model takes pictures."""
        return bool(self.get("picture_width", 0) > self.speech_width)

    def state(self) -> dict[str, Any]:
        """As one flat dictionary of plain values, from which `Spec(**state)` makes it again."""
        values = self.model_dump(exclude_unset=True)
        return values.pop("statistics") | values

    def __or__(self, changes: Mapping[str, Any]) -> Self:
        return self.model_validate(self.state() | dict(changes))

    def __getitem__(self, name: str) -> Any:
        return (dict(self.statistics) | dict(self))[name]

    def get(self, name: str, default: Any = None) -> Any:
        return default if (value := (dict(self.statistics) | dict(self)).get(name)) is None else value

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None


class TextSpec(Spec):
    tokenizer: dict[str, Any] = Field(repr=False)  # its state

    @cached_property
    def built_tokenizer(self) -> Tokenizer:
        return Tokenizer(**self.tokenizer)
