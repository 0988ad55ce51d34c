"""Our generator for narrated videos: a pretrained language model that reads the speech, the list and the pictures."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.console import note
from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureData, ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.generator.base import Generator
from lightning_gsir.modules.generator.consensus import agreement, choose_paragraph, gram_rarity
from lightning_gsir.modules.generator.narrated.language_model import LanguageModel, Sentences
from lightning_gsir.modules.generator.narrated.prompts import Prompt, Prompter
from lightning_gsir.nn.decoding import sample, search
from lightning_gsir.schema import Step
from lightning_gsir.text.mentions import with_entering
from lightning_gsir.text.tokenizers import BOS, EOS, SPECIALS, UNK

_TEMPERATURE = 0.8
_GOOD_ENOUGH = 0.65  # of the best agreement among a step's sentences
_STEPS_AT_ONCE = 10  # in decoding, where each sentence attends over all of their prompts
_MOST_UNKNOWN = 0.05  # of the training sentences' tokens


class NarratedGenerator(Generator):
    """Writes each step from whichever of its speech, the ingredient list and its pictures the data has.

    Args:
        language_model: A pretrained model's name or folder: an encoder-decoder such as T5, or a decoder such as GPT-2.
        adapter_rank: Train low-rank adapters of this rank, and leave the model's own weights. With 0, train those.
        samples: Candidates for each step's sentence, to choose from by consensus. With 0, `beams` searches.
        context: How many tokens of the speech before a step, and of the speech after it, are read with it.
        window: The most tokens that are read for one step. Past it, the phrases that tell least are left out.
        dropout: The language model's dropout.
        picture_dropout: The dropout on the pictures' features.
    """

    gains_from_cpu_kernels = True

    def __init__(
        self,
        spec: ProcedureSpec,
        language_model: str = "google-t5/t5-small",
        adapter_rank: int = 0,
        samples: int = 32,
        context: int = 16,
        window: int = 384,
        dropout: float = 0.0,
        picture_dropout: float = 0.3,
        learning_rate: float = 7e-4,
        warmup: float = 0.05,
        schedule: Schedule = "linear",
        **kwargs: Any,
    ) -> None:
        super().__init__(spec, learning_rate=learning_rate, warmup=warmup, schedule=schedule, **kwargs)
        if not (0 <= samples <= 1000 and all(0 <= share < 1 for share in (dropout, picture_dropout))):
            raise UserError("model.samples must be from 0 to 1,000, and each dropout a share from 0 up to 1.")
        if adapter_rank < 0 or not 0 <= 4 * context < window:
            raise UserError("model.adapter_rank must be 0 or more, and model.context under a quarter of model.window.")
        self.samples, self.language_model = samples, LanguageModel(language_model, adapter_rank, dropout)
        self.prompter = Prompter(self.language_model.encode, spec.statistics.telling_words, window, context)
        if spec.picture_width:
            self.picture_tokens = nn.Sequential(
                nn.LayerNorm(spec.picture_width, elementwise_affine=False),
                nn.Dropout(picture_dropout),
                nn.Linear(spec.picture_width, self.language_model.width),
            )
            self.word_size = float(self.language_model.embed(self.language_model.encode("add the oil")).std())
        self.written: Tensor  # which of the language model's tokens the training sentences have
        self.register_buffer("written", torch.zeros(self.language_model.vocabulary, dtype=torch.bool))
        self.longest: Tensor  # of those sentences, in tokens
        self.register_buffer("longest", torch.tensor(16))

    def calibrate(self, data: ProcedureData) -> None:
        reader, train = self.language_model, data.splits["train"]
        sentences = [reader.encode(step.text or "") for recipe in train for step in recipe.steps]
        tokens = [token for sentence in sentences for token in sentence]
        if tokens.count(reader.tokenizer.unk_token_id) > _MOST_UNKNOWN * len(tokens):
            raise UserError(
                f"{self.hparams['language_model']} cannot spell the training sentences. "
                "Name one that knows their language with --model.language_model, such as google/mt5-small."
            )
        self.written[tokens] = True
        self.longest.clamp_(min=max(map(len, sentences)))
        needed = (
            self.prompter.window + int(self.longest) + 16 + self.spec.clip_positions * bool(self.spec.picture_width)
        )
        if needed > reader.window:
            raise UserError(
                f"A step may take {needed:,} tokens, and {self.hparams['language_model']} reads {reader.window:,}. "
                "Lower --model.window or --data.clip_positions."
            )
        self._say_if_shortened([prompt for recipe in train for prompt in self.prompter(recipe)], "training steps")

    def _say_if_shortened(self, prompts: list[Prompt], what: str) -> None:
        if count := sum(prompt.shortened for prompt in prompts):
            note(
                f"{count:,} of {len(prompts):,} {what} have more speech than fits in {self.prompter.window} tokens, "
                "and are read without the phrases that tell least. A larger --model.window keeps more."
            )

    def prompts(self, batch: ProcedureBatch) -> list[Prompt]:
        """For each of the batch's steps."""
        likeness: list[Any] = [None] * len(batch.shown)
        if batch.name_vectors is not None:
            clips = torch.stack([rows.mean(0) for rows in batch.pictures.detach().split(batch.clip_lengths.tolist())])
            steps = np.split(clips.float().cpu().numpy(), batch.step_counts.cumsum()[:-1])
            names = np.split(batch.name_vectors.float().cpu().numpy(), batch.ingredient_counts.cumsum()[:-1])
            likeness = [own @ listed.T for own, listed in zip(steps, names, strict=True)]
        return [prompt for pair in zip(batch.shown, likeness, strict=True) for prompt in self.prompter(*pair)]

    def _vectors(self, batch: ProcedureBatch, prompts: list[Prompt]) -> list[Tensor]:
        """Each step's pictures, if any, and then its words."""
        words = [self.language_model.embed(prompt.tokens + self.language_model.prompt_end) for prompt in prompts]
        if not self.spec.picture_width:
            return words
        clips = (self.word_size * self.picture_tokens(batch.pictures).float()).split(batch.clip_lengths.tolist())
        return [torch.cat(pair) for pair in zip(clips, words, strict=True)]

    def loss(self, batch: ProcedureBatch) -> Tensor:
        sentences = [self.language_model.encode(text) for text in batch.sentences]
        summed = self.language_model.summed_loss(self._vectors(batch, self.prompts(batch)), sentences)
        return summed / self.loss_terms(batch)

    def loss_terms(self, batch: ProcedureBatch) -> int:
        return sum(len(self.language_model.encode(text)) + 1 for text in batch.sentences)

    def describe(self, batch: ProcedureBatch) -> list[Step]:
        prompts, steps = self.prompts(batch), list[Step]()
        self._say_if_shortened(prompts, "steps of a batch")
        vectors = self._vectors(batch, prompts)
        with self.language_model.converting_once():
            for recipe in batch.shown:
                own = slice(len(steps), len(steps) + len(recipe.steps))
                steps += with_entering(recipe, self._choose(self.candidates(prompts[own], vectors[own])))
        return steps

    def candidates(self, prompts: list[Prompt], vectors: list[Tensor]) -> list[list[str]]:
        """For each of one recipe's steps, its sampled sentences, or the one that the search finds."""
        reader, found = self.language_model, list[str]()
        allowed = self._allowed_tokens(prompts)
        for first in range(0, len(vectors), _STEPS_AT_ONCE):
            some = vectors[first : first + _STEPS_AT_ONCE]
            begun = self._advance(allowed), reader.begin(some, reader.read(some), int(self.longest) + 2)
            drawn = sample(*begun, self.samples, _TEMPERATURE) if self.samples else search(*begun, self.beams)
            spelt = allowed.tolist()
            found += [reader.decode([spelt[token] for token in tokens if token > UNK]) for tokens in drawn]
        count = self.samples or 1
        return [found[first : first + count] for first in range(0, len(found), count)]

    def _allowed_tokens(self, prompts: list[Prompt]) -> Tensor:
        """Those of the training sentences and of this recipe, after our special ones, as `nn.decoding` counts."""
        reader, allowed = self.language_model, self.written.clone()
        allowed[[token for prompt in prompts for token in prompt.tokens]] = True
        allowed[reader.tokenizer.all_special_ids] = False
        tokens = F.pad(allowed.nonzero()[:, 0], (len(SPECIALS), 0))
        tokens[BOS], tokens[EOS] = reader.start, reader.end
        return tokens

    def _advance(self, allowed: Tensor) -> Callable[[Tensor, Sentences], Tensor]:
        def advance(tokens: Tensor, sentences: Sentences) -> Tensor:
            logits = self.language_model.advance(allowed[tokens], sentences).index_select(1, allowed)
            if not sentences.written:  # no sentence is empty
                logits[:, EOS] = -torch.inf
            return logits

        return advance

    def _choose(self, samples: list[list[str]]) -> list[str]:
        """The best paragraph of sentences that are good on their own: it alone would move a food to the wrong step."""
        rarity = partial(gram_rarity, self.spec)
        words = [[tuple(self.tokenizer.split(text)) for text in step] for step in samples]
        good = []
        for scores in (agreement(step, rarity).clip(min=0) for step in words):
            good.append([i for i in np.argsort(-scores, kind="stable") if scores[i] >= _GOOD_ENOUGH * scores.max()])
        chosen = choose_paragraph(
            [[step[i] for i in own] for step, own in zip(words, good, strict=True)], words, rarity
        )
        return [step[own[place]] for step, own, place in zip(samples, good, chosen, strict=True)]
