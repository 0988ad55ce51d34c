"""Whole videos with the text of their steps, whose times are to be found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.spec import Spec, Statistics
from lightning_gsir.datamodules.timelines import TimelineData
from lightning_gsir.errors import UserError
from lightning_gsir.features.clues import ROWS_A_STEP, Clues, in_rows, rows_for
from lightning_gsir.features.names import can_run, load_encoder, reads_text
from lightning_gsir.features.said import said_like
from lightning_gsir.features.seen import CARD_CAPTIONS, COMMON_STEPS, FrameJudge
from lightning_gsir.features.sentences import DEFAULT_MODEL, MULTILINGUAL_MODEL, SentenceEncoder
from lightning_gsir.features.speech_rows import TIMELINE_WIDTH, SpeechRows
from lightning_gsir.metrics.segments import spans
from lightning_gsir.nn.together import together
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.language import languages_of

_STRETCH = 0.3  # a training video is played up to e^0.3 times faster or slower
_ADDED, _DROPPED, _MUTED = 0.3, 0.2, 0.2  # shares of the training videos; see `_varied`


class RowRate(Statistics):
    rows_a_second: float  # at which the aligner looks at a video


class AlignmentSpec(Spec):
    statistics: RowRate
    picture_width: int
    sentence_encoder: str | None = None  # reads the steps, for a network and for comparing them with speech
    text_width: int = 0  # of its vectors; 0 where there are no times to learn from
    sees_text: bool = False  # the picture encoder reads the steps too
    speech_axes: list[list[float]] = Field([], repr=False)  # see `SpeechRows.main_axes`

    @property
    def works_untrained(self) -> bool:
        return self.sees_text or self.hears


@dataclass
class AlignmentBatch(Batch):
    clues: list[Clues]
    spans: list[Tensor]  # (steps, 2) starts and ends in rows, NaN for a step that is not shown; in training only


class AlignmentData(TimelineData[AlignmentBatch]):
    """Videos with their steps' text. Where some steps of a recipe have times, the others are not shown in its video."""

    spec_type = AlignmentSpec

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        for index, step in enumerate(recipe.steps):
            if not (step.text or "").strip():
                return f"`text` for steps[{index}]"
            if answers and (step.start is None) != (step.end is None):
                return f"one of `start` and `end` for steps[{index}]. Give both, or neither if it is not shown"
        return super().lacks(recipe, answers) if recipe.steps else "steps"

    def has_loss(self, recipe: Recipe) -> bool:
        return bool(spans(recipe.steps))

    def check(self, split: str, recipes: list[Recipe]) -> None:
        """An untrained aligner needs no training recipes."""
        if recipes or split != "train":
            super().check(split, recipes)

    @cached_property
    def _has_speech(self) -> bool:
        return any(recipe.speech for recipe in self.splits["train"] or self.corpus.recipes)

    def make_spec(self) -> dict[str, Any]:
        if self.hears and not self.speech_rows:
            raise UserError("The aligner reads speech by a data.speech_encoder. To hide it, pass --data.speech none.")
        spec, languages = {"fps": self.fps, **self.picture_spec()}, languages_of(self.corpus.recipes)
        if (name := spec.get("encoder")) and can_run(name) and reads_text(name):
            spec["sees_text"] = load_encoder(name).reads(languages)  # type: ignore[attr-defined]
        reader = spec.get("speech_encoder") or (DEFAULT_MODEL if languages == ["en"] else MULTILINGUAL_MODEL)
        lengths = [end - start for recipe in self.splits["train"] for start, end in spans(recipe.steps)]
        if lengths:
            spec["text_width"] = SentenceEncoder(reader).encode_text(["step"], self._cache_folder).shape[1]
        rate = min(spec["fps"], ROWS_A_STEP / max(float(np.median(lengths or [0])), 1e-3))
        return spec | {"rows_a_second": rate, "sentence_encoder": reader if lengths or self.hears else None}

    def speech_spec(self, rows: SpeechRows) -> dict[str, Any]:
        axes = rows.main_axes(train) if any(map(self.has_loss, train := self.splits["train"])) else []
        return {"speech_width": TIMELINE_WIDTH, "speech_axes": axes}

    def prepare(self, recipes: list[Recipe]) -> None:
        super().prepare(recipes)
        spec, texts = self.spec, [step.text or "" for recipe in recipes for step in recipe.steps]
        if spec.sentence_encoder:
            self._encode(SentenceEncoder(spec.sentence_encoder), texts)
        if spec.sees_text:
            self._encode(load_encoder(spec.encoder), [*texts, *COMMON_STEPS, *CARD_CAPTIONS])

    def collate(self, recipes: list[Recipe], training: bool) -> AlignmentBatch:
        batch = AlignmentBatch([], [])
        for recipe in recipes:
            steps, pace, muted = _by_time(recipe.steps) if training else recipe.steps, 1.0, False
            if self.augmenting:
                random = self.random(recipe)
                steps, pace = self._varied(steps, random), math.exp(random.uniform(-_STRETCH, _STRETCH))
                muted = self.sees and random.random() < _MUTED
            batch.clues.append(clues := self._clues(recipe, [step.text or "" for step in steps], pace, muted))
            if training:
                times = [(spans([step]) or [(math.nan, math.nan)])[0] for step in steps]
                batch.spans.append(torch.tensor(times) * clues.rows / clues.seconds)
        return batch

    def _varied(self, steps: list[Step], random: Random) -> list[Step]:
        """Annotators list just the steps that they see. A recipe has some that are not shown, and lacks others."""
        steps = list(steps)
        if len(steps) > 2 and random.random() < _DROPPED:
            del steps[random.randrange(len(steps))]
        added = random.choice(random.choice(self.splits["train"]).steps).text
        if random.random() < _ADDED and all(step.text != added for step in steps):
            steps.insert(random.randint(0, len(steps)), Step(text=added))
        return steps

    def _clues(self, recipe: Recipe, texts: list[str], pace: float, muted: bool) -> Clues:
        spec = self.spec
        frames, fps = self.store.timeline(recipe) if self.sees else (None, 1.0)
        seconds = self.duration(recipe) if frames is None else len(frames) / fps
        wanted = seconds * spec.statistics.rows_a_second * pace
        clues = Clues(len(texts), rows_for(len(texts), wanted, None if frames is None else len(frames)), seconds)
        if spec.sentence_encoder:
            clues.texts = torch.from_numpy(vectors := self._vectors_of(spec.sentence_encoder, texts))
        if frames is not None:
            clues.pictures = in_rows(frames.T, clues.rows).T
            if spec.sees_text:
                judge = FrameJudge(partial(self._vectors_of, spec.encoder))
                clues.seen = in_rows(judge.log_odds(texts, frames), clues.rows)
        if self.speech_rows and recipe.speech and not muted:
            grid = clues.rows, clues.rows / seconds
            clues.said = torch.from_numpy(said_like(texts, vectors, *self.speech_rows.read(recipe), *grid))
            if spec.speech_axes:
                clues.talk = torch.from_numpy(self.speech_rows.timeline(recipe, *grid, spec.speech_axes))
        return clues

    @property
    def _cache_folder(self) -> Path | None:
        return Path(self.cache) if self.cache else None

    @cached_property
    def _vectors(self) -> dict[tuple[str, str], np.ndarray]:
        """By encoder and text."""
        return {}

    def _encode(self, encoder: Any, texts: list[str]) -> None:
        """Each process encodes its share, and reads the others' from the cache."""
        new = [text for text in dict.fromkeys(texts) if (encoder.name, text) not in self._vectors]
        rank, size = self.process
        if size > 1:
            with together(size):
                encoder.encode_text(new[rank::size], self._cache_folder, self.device)
        vectors = encoder.encode_text(new, self._cache_folder, self.device) if new else []
        self._vectors.update({(encoder.name, text): vector for text, vector in zip(new, vectors, strict=True)})

    def _vectors_of(self, encoder: str, texts: Sequence[str]) -> np.ndarray:
        return np.stack([self._vectors[encoder, text] for text in texts])


def _by_time(steps: list[Step]) -> list[Step]:
    """In the order in which the video has them. Those that it does not show keep their places."""
    shown = iter(sorted((step for step in steps if step.start is not None), key=lambda step: step.start or 0))
    return [step if step.start is None else next(shown) for step in steps]
