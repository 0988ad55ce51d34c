"""Clips, ingredient lists and instructions, in packed batches."""

from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lightning_gsir.console import note
from lightning_gsir.datamodules.base import in_batches
from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.resident import Resident
from lightning_gsir.datamodules.spec import Statistics, TextSpec
from lightning_gsir.datamodules.speech import SpeechData
from lightning_gsir.datasets.open import DEMO
from lightning_gsir.errors import UserError, some
from lightning_gsir.features.names import load_encoder
from lightning_gsir.features.speech_rows import beside, in_shares
from lightning_gsir.metrics.protocols import word_splitter
from lightning_gsir.nn.procedures import Procedures
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.text_statistics import recurring_sentences, telling_words, word_rarity
from lightning_gsir.text.tokenizers import BOS, EOS, Tokenizer, TokenizerKind
from lightning_gsir.video.rows import spread_times

_MOST_POSITIONS = 2_000
_BATCHES_SORTED_TOGETHER = 4  # more would make the batches more even, and less random
_GPU_DECODED_TOGETHER = 256  # a token's time there goes by the number of operations, not of recipes


class TextStatistics(Statistics):
    word_rarity: list[float] = Field(repr=False)  # each token's inverse document frequency
    telling_words: dict[str, float] = Field({}, repr=False)  # of the speech
    timed_clips: list[bool] = []  # which kinds there were: rows over time, and one picture a step


class ProcedureSpec(TextSpec):
    statistics: TextStatistics
    picture_width: int | None = None  # None for a model that takes no rows
    clip_positions: int
    clip_frames: int | None = None  # the most that a clip gives an encoder in training; before 0.5.0 it had no bound
    text_positions: int
    ingredients: bool  # whether the model reads lists
    name_vectors: bool  # whether each ingredient also comes as its vector of `name_prompt`
    name_prompt: str | None = None
    gold_needs: bool  # whether the training steps say which earlier ones they need
    recurring: dict[str, Any] = Field(repr=False)  # see `recurring_sentences`


@dataclass(kw_only=True)
class ProcedureBatch(Batch, Procedures):
    shown: tuple[Recipe, ...] = ()  # with the lists as in `names`, and outside training with no text or structure

    @property
    def sentences(self) -> list[str]:
        """Each step's instruction as raw text. Outside training they are empty."""
        return [step.text or "" for recipe in self.shown for step in recipe.steps]

    @property
    def ingredients(self) -> list[list[str]]:
        """For each step, its recipe's list as raw text."""
        return [recipe.ingredients for recipe in self.shown for _ in recipe.steps]


class ProcedureData(SpeechData[ProcedureBatch]):
    """Clips, speech, ingredient lists and instructions.

    Args:
        ingredients: How the model is given the list. Published lists are often in the order of use, which leaks.
        blind: Give the model no pictures, only the list, the steps' times and any speech.
        clip_positions: The length of a clip in feature rows, plus two for its start and end tokens. Longer clips are
            sampled evenly.
        clip_frames: Under `finetune`, the most frames that are taken from a clip, evenly.
        text_positions: The length of a training sentence in tokens, plus two for its start and end. Longer ones are
            cut. If null, none is cut.
        tokenizer: `auto` takes sentencepiece for languages without spaces, and else words.
        min_count: Words that are rarer than this in the training text are unknown.
        pieces: The size of a sentencepiece vocabulary.
        name_prompt: A sentence with the word NAME. With SigLIP's features, each ingredient's name is put in and the
            sentence is encoded, so that a model can compare it with the pictures.
        recurring: Keep the sentences that occur in this many training recipes, for a model to recall. 0 keeps none.
        hidden_lists: The share of the training recipes that are shown without their list, anew in each epoch.
        min_batches: On a small corpus, take smaller batches, so that an epoch has this many updates.
        protocol: How captions are split into words for scoring. By default, as the data set prescribes.
        by_sentence: Score each sentence, not each recipe's paragraph.
        resident: The share of a GPU's free memory in which `fit` keeps the clips' features.
        eval_batch_size: Recipes in a validation or test batch. If null, 256 on a GPU with features, `batch_size`
            under `finetune`, and else 64.
    """

    spec_type = ProcedureSpec
    samples_by_rate = True
    training_options = (
        "clip_positions",
        "clip_frames",
        "text_positions",
        "tokenizer",
        "min_count",
        "pieces",
        "recurring",
        "hidden_lists",
        "min_batches",
    )

    def __init__(
        self,
        path: str | Path = DEMO,
        ingredients: Literal["shuffled", "listed", "none"] = "shuffled",
        blind: bool = False,
        clip_positions: int = 100,
        text_positions: int | None = 22,
        tokenizer: TokenizerKind = "auto",
        min_count: int = 3,
        pieces: int = 1000,
        name_prompt: str | None = None,
        recurring: int = 0,
        hidden_lists: float = 0.0,
        min_batches: int = 1,
        protocol: str | None = None,
        by_sentence: bool = False,
        resident: float = 0.25,
        eval_batch_size: int | None = 64,
        clip_frames: int = 8,
        **kwargs: Any,
    ) -> None:
        super().__init__(path, eval_batch_size=64 if eval_batch_size is None else eval_batch_size, **kwargs)
        if not 0 <= resident < 1:
            raise UserError("data.resident must be a share from 0 up to 1.")
        if not all(count is None or 3 <= count <= _MOST_POSITIONS for count in (clip_positions, text_positions)):
            raise UserError(f"data.clip_positions and data.text_positions must be from 3 to {_MOST_POSITIONS:,}.")
        if clip_frames < 1:
            raise UserError("data.clip_frames must be 1 or more.")
        if blind and self.finetune:
            raise UserError("A blind model has no picture encoder to train. Leave out data.blind or data.finetune.")
        if name_prompt and "NAME" not in name_prompt:
            raise UserError("data.name_prompt needs the word NAME where the ingredient's name goes.")
        if protocol:
            word_splitter(protocol)  # refuses an unknown one now, not after the first epoch
        self.ingredients, self.blind, self.name_prompt = ingredients, blind, name_prompt
        self.recurring, self.hidden_lists, self.min_batches = recurring, hidden_lists, min_batches
        self.clip_positions, self.clip_frames, self.text_positions = clip_positions, clip_frames, text_positions
        self.tokenizer_kind, self.min_count, self.pieces = tokenizer, min_count, pieces
        self.protocol, self.by_sentence = protocol, by_sentence
        self.resident, self._sized_by_device = resident, eval_batch_size is None
        self._name_vectors: dict[str, np.ndarray] = {}
        self._on_device: Resident | None = None

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        if not recipe.steps:
            return "steps, which a generator describes"
        bare = [index for index, step in enumerate(recipe.steps) if step.text is None]
        return f"text for steps[{bare[0]}]" if answers and bare else None

    def idle_options(self) -> dict[str, str]:
        idle = super().idle_options()
        if self.name_prompt and self.sees and self.store.encoder != "siglip":
            idle["name_prompt"] = "only SigLIP's features can be compared with text"
        if not self.finetune:
            idle["clip_frames"] = "data.finetune is off"
        return idle

    def make_spec(self) -> dict[str, Any]:
        train = self.splits["train"]
        listed = self.ingredients != "none" and any(recipe.ingredients for recipe in train)
        languages = {recipe.language for recipe in train}
        tokenizer = Tokenizer.train(self._texts(listed), self.tokenizer_kind, languages, self.min_count, self.pieces)
        pictures = self.picture_spec()
        return pictures | {
            **self._text_spec(tokenizer),
            "clip_positions": self.clip_positions,
            "clip_frames": self.clip_frames,
            "text_positions": self.text_positions or self._positions_needed(tokenizer),
            "ingredients": listed,
            "name_vectors": listed and bool(self.name_prompt) and pictures.get("encoder") == "siglip",
            "name_prompt": self.name_prompt,
            "timed_clips": sorted({_has_timed_clips(recipe) for recipe in train}),
            "gold_needs": any(step.needs for recipe in train for step in recipe.steps),
        }

    def extend_spec(self, spec: ProcedureSpec) -> dict[str, Any]:
        tokenizer = spec.built_tokenizer.extended(self._texts(spec.ingredients), self.min_count)
        positions = max(spec.text_positions, 0 if self.text_positions else self._positions_needed(tokenizer))
        return self._text_spec(tokenizer, spec.recurring) | {
            "text_positions": positions,
            "clip_frames": self.clip_frames,
        }

    def _sentence_lengths(self, tokenizer: Tokenizer) -> list[int]:
        return [len(tokenizer.split(text)) for text in self._texts(with_names=False)]

    def _positions_needed(self, tokenizer: Tokenizer) -> int:
        if (longest := max(self._sentence_lengths(tokenizer))) + 2 > _MOST_POSITIONS:
            raise UserError(
                f"A training step has {longest:,} tokens, past the limit of {_MOST_POSITIONS - 2:,}. Split it."
            )
        return longest + 2

    def _text_spec(self, tokenizer: Tokenizer, known: dict[str, Any] | None = None) -> dict[str, Any]:
        train = self.splits["train"]
        return {
            "tokenizer": tokenizer.state(),
            "word_rarity": word_rarity(train, tokenizer),
            "recurring": recurring_sentences(train, self.recurring, known),
        } | ({"telling_words": telling_words(train)} if self.hears else {})

    def _texts(self, with_names: bool) -> list[str]:
        train = self.splits["train"]
        names = [name for recipe in train for name in recipe.ingredients] if with_names else []
        return [step.text or "" for recipe in train for step in recipe.steps] + names

    @property
    def tokenizer(self) -> Tokenizer:
        return self.spec.built_tokenizer

    @property
    def sees(self) -> bool:
        return not self.blind and super().sees

    def prepare(self, recipes: list[Recipe]) -> None:
        self.encode_speech(recipes)
        if self.sees:
            if self.spec.statistics.timed_clips == [True] and (
                still := [r.id for r in recipes if not _has_timed_clips(r)]
            ):
                raise UserError(
                    f"The model was trained on clips of video, and {some(still)} have one picture a step. "
                    "Give videos or features by time, or go on training with --init_from."
                )
            if self.finetune:
                self.store.check()
            else:
                self.extract(clips=recipes)
        if self.spec.name_vectors:
            names = sorted({name for recipe in recipes for name in self._list(recipe)} - self._name_vectors.keys())
            reader: Any = load_encoder(self.spec.encoder)
            prompts = [(self.name_prompt or self.spec.name_prompt or "NAME").replace("NAME", name) for name in names]
            self._name_vectors.update(zip(names, reader.encode_text(prompts), strict=True))

    @property
    def _features_go_to_gpu(self) -> bool:
        return self.device.type == "cuda" and not self.finetune

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if stage == "fit":
            self._count_cut_sentences()
        if self._features_go_to_gpu and not self.num_workers:  # a forked worker cannot use the GPU
            free, _ = torch.cuda.mem_get_info(self.device)
            self._on_device = Resident(self.device, self.resident * free if stage == "fit" else 0)

    def teardown(self, stage: str) -> None:
        super().teardown(stage)
        self._on_device = None

    def _count_cut_sentences(self) -> None:
        room, lengths = self.spec.text_positions - 2, self._sentence_lengths(self.tokenizer)
        if cut := sum(length > room for length in lengths):
            note(
                f"{cut} of {len(lengths):,} training sentences are cut to {room} tokens. "
                f"--data.text_positions {max(lengths) + 2} would keep them whole."
            )

    def training_batches(self, order: list[int], random: Random) -> list[list[int]]:
        """Recipes with about as many steps go together: a recurrent model's time grows with the longest."""
        train, batches = self.splits["train"], []
        size = max(1, min(self.batch_size, len(order) // max(1, self.min_batches)))
        for window in in_batches(order, size * _BATCHES_SORTED_TOGETHER):
            batches += in_batches(sorted(window, key=lambda index: len(train[index].steps)), size)
        random.shuffle(batches)
        return batches

    def evaluation_batches(self, recipes: list[Recipe]) -> list[list[int]]:
        by_size = sorted(range(len(recipes)), key=lambda index: len(recipes[index].steps))
        if self._sized_by_device and self.finetune and self.spec.clip_frames:
            return in_batches(by_size, self.batch_size)
        larger = self._sized_by_device and self._features_go_to_gpu
        return in_batches(by_size, _GPU_DECODED_TOGETHER if larger else self.eval_batch_size)

    def collate(self, recipes: list[Recipe], training: bool) -> ProcedureBatch:
        shown = tuple(self._shown(recipe, training) for recipe in recipes)
        listed = [name for recipe in shown for name in recipe.ingredients]
        names = [self.tokenizer.encode(name) for name in listed]
        texts = [self._tokens(step) if training else [] for recipe in shown for step in recipe.steps]
        clips = [clip for recipe in recipes for clip in self._clips(recipe)]
        name_vectors = None
        if self.spec.name_vectors:
            vectors = np.array([self._name_vectors[name] for name in listed], np.float32)
            vectors = vectors.reshape(len(listed), self.spec.picture_width - self.spec.speech_width)
            name_vectors = torch.from_numpy(np.pad(vectors, ((0, 0), (0, self.spec.speech_width))))
        return ProcedureBatch(
            step_counts=_lengths([recipe.steps for recipe in shown]),
            times=torch.tensor([span for recipe in shown for span in _relative_times(recipe.steps)]),
            clip_lengths=_lengths(clips or [()] * len(texts)),
            pictures=torch.cat(clips) if clips else torch.zeros(0, self.spec.get("picture_width", 1)),
            ingredient_counts=_lengths([recipe.ingredients for recipe in shown]),
            name_lengths=_lengths(names),
            names=torch.tensor(list(chain(*names)), dtype=torch.long),
            text_lengths=_lengths(texts),
            tokens=torch.tensor(list(chain(*texts)), dtype=torch.long),
            name_vectors=name_vectors,
            shown=shown,
        )

    def _list(self, recipe: Recipe) -> list[str]:
        return recipe.ingredients if self.spec.ingredients and self.ingredients != "none" else []

    def _shown(self, recipe: Recipe, training: bool) -> Recipe:
        random = self.random(recipe)
        names = [] if self.augmenting and random.random() < self.hidden_lists else list(self._list(recipe))
        if self.ingredients == "shuffled":
            random.shuffle(names)
        hidden = ("ingredients",) if training else ("ingredients", "text", "needs")
        return recipe.model_copy(
            update=dict.fromkeys(("title", "group", "graph"))
            | {"references": [], "changes": [], "ingredients": names}
            | {"steps": [step.model_copy(update=dict.fromkeys(hidden)) for step in recipe.steps]}
        )

    def _tokens(self, step: Step) -> list[int]:
        return [BOS, *self.tokenizer.encode(step.text or "")[: self.spec.text_positions - 2], EOS]

    def _clips(self, recipe: Recipe) -> list[Tensor]:
        heard = self.speech_rows.clips(recipe) if self.speech_rows else [None] * len(recipe.steps)
        reads = [partial(self._read_clip, recipe, *step) for step in enumerate(heard) if self.spec.picture_width]
        kept = self._on_device
        return [kept.get((recipe.id, index), read) if kept else read() for index, read in enumerate(reads)]

    def _read_clip(self, recipe: Recipe, index: int, heard: np.ndarray | None) -> Tensor:
        statistics, step = self.spec.statistics, recipe.steps[index]
        room = 1 if statistics.timed_clips == [False] and self.sees else self.spec.clip_positions - 2
        if heard is not None and not self.sees:
            return torch.from_numpy(in_shares(heard, min(len(heard), room)))
        if not self.finetune:
            rows = self.store.clip(recipe, index, statistics.fps)
            rows = rows[_evenly(len(rows), room)] if len(rows) > room else rows
            return torch.from_numpy(rows if heard is None else beside(rows, heard))
        if recipe.video and step.start is not None and step.end is not None:
            count = min(room, self.spec.clip_frames or room, max(1, round((step.end - step.start) * self.fps)))
            return self.picture_rows(recipe, spread_times(step.start, step.end, count))
        if not step.image:
            raise UserError(
                f"Recipe '{recipe.id}': to fine-tune, steps[{index}] needs an `image`, or a video and times."
            )
        return self.picture_rows(recipe, [step.image])


def _has_timed_clips(recipe: Recipe) -> bool:
    source = recipe.features.fps if recipe.features else recipe.video
    return bool(source) and any(step.end is not None for step in recipe.steps)


def _lengths(sequences: list[Any]) -> np.ndarray:
    return np.array([len(sequence) for sequence in sequences], dtype=int)


def _evenly(rows: int, wanted: int) -> np.ndarray:
    return np.linspace(0, rows - 1, wanted).astype(int) if wanted > 1 else np.array([rows // 2])


def _relative_times(steps: list[Step]) -> list[tuple[float, float]]:
    spans = [(step.start, step.end) for step in steps if step.start is not None and step.end is not None]
    first, last = min(chain(*spans), default=0), max(chain(*spans), default=0)
    if len(spans) < len(steps) or first == last:
        return [(index / len(steps), (index + 1) / len(steps)) for index in range(len(steps))]
    return [((start - first) / (last - first), (end - first) / (last - first)) for start, end in spans]
