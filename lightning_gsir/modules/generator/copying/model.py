"""Our generator: it selects ingredients, copies their names, recalls recurring steps, and decodes by consensus."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.datamodules.procedure import ProcedureBatch, ProcedureSpec
from lightning_gsir.errors import UserError
from lightning_gsir.modules.base import Schedule
from lightning_gsir.modules.generator.base import Generator
from lightning_gsir.modules.generator.consensus import choose_paragraph, gram_rarity
from lightning_gsir.modules.generator.copying.decoder import CopyDecoder
from lightning_gsir.modules.generator.copying.planner import Plan, Planner
from lightning_gsir.modules.generator.copying.pointers import decode_with_pointers, encode_with_pointers
from lightning_gsir.modules.generator.copying.recall import NEW, Needs, Recall
from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.nn.decoding import sample, search
from lightning_gsir.nn.packing import on_device, take
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.mentions import IngredientNames, with_entering
from lightning_gsir.text.tokenizers import BOS, EOS, UNK

_CANDIDATE_TEMPERATURE, _REFERENCE_TEMPERATURE = 0.5, 1.0
_STEPS_AT_ONCE, _SENTENCES_AT_ONCE = 128, 8192  # bound the memory; with far fewer, Python takes much of the time
_encode = lru_cache(maxsize=2**16)(encode_with_pointers)

Sentences = list[list[int]]


class CopyGenerator(Generator):
    """Selects ingredients and copies their names.

    Args:
        width: The size of the word vectors and hidden states.
        heads: The number of heads in the planner's attention.
        dropout: The dropout on hidden states.
        copy: Point to listed names. If not, they are spelt from the vocabulary.
        coverage: Let the steps compete for each ingredient.
        samples: Candidates for each step's sentence, to choose from by consensus. With 0, `beams` searches.
        picture_dropout: The dropout on the pictures' features.
        name_dropout: The share of the names' words that is shown as unknown in training.
        learn_needs: Train on the steps' gold `needs`, where the data has them, and predict them.
    """

    gains_from_bf16 = False  # its matrices are too small
    gains_from_cpu_kernels = True

    def __init__(
        self,
        spec: ProcedureSpec,
        width: int = 128,
        heads: int = 4,
        dropout: float = 0.25,
        copy: bool = True,
        coverage: bool = True,
        samples: int = 96,
        picture_dropout: float = 0.5,
        name_dropout: float = 0.3,
        learn_needs: bool = True,
        learning_rate: float = 3e-3,
        weight_decay: float = 0.1,
        warmup: float = 0.05,
        schedule: Schedule = "linear",
        average_decay: float | None = 0.99,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec,
            learning_rate=learning_rate,
            weight_decay=weight_decay,
            warmup=warmup,
            schedule=schedule,
            average_decay=average_decay,
            **kwargs,
        )
        self.sizes = Sizes(len(self.tokenizer), self.picture_width, width, heads, layers=1, dropout=dropout)
        if not (0 <= samples <= 1000 and all(0 <= share < 1 for share in (dropout, picture_dropout, name_dropout))):
            raise UserError("model.samples must be from 0 to 1,000, and each dropout a share from 0 up to 1.")
        self.copy, self.samples = copy, samples
        self._words = [(word,) * (token > UNK) for token, word in enumerate(self.tokenizer.vocabulary)]
        self.sentences = ["", *spec.recurring["sentences"]]
        self.classes = {text: number for number, text in enumerate(self.sentences)}
        self.planner = Planner(self.sizes, picture_dropout, name_dropout, coverage)
        self.decoder = CopyDecoder(self.sizes)
        self.recall = Recall(self.sizes, len(self.sentences), spec.recurring["chains"], picture_dropout)
        self.needs = Needs(self.sizes, len(self.sentences)) if learn_needs and spec.gold_needs else None

    def _names(self, recipe: Recipe) -> tuple[str, ...]:
        """What can be pointed to. It is sorted, so that the list's order cannot matter."""
        return tuple(sorted(set(recipe.ingredients))) if self.copy else ()

    def plan(self, batch: ProcedureBatch) -> Plan:
        lists = [self._names(recipe) for recipe in batch.shown]
        slots = np.full((len(lists), max(1, *map(len, lists))), -1)
        firsts = batch.ingredient_counts.cumsum() - batch.ingredient_counts
        for row, first, recipe, names in zip(slots, firsts, batch.shown, lists, strict=True):
            row[: len(names)] = [first + recipe.ingredients.index(name) for name in names]
        return self.planner(batch, self.decoder.word.weight, slots)

    def forward(self, batch: ProcedureBatch) -> Tensor:
        return self.decoder(self.decoder.prepare(self.plan(batch)), batch.tokens, batch.text_lengths)[0]

    def _with_pointers(self, batch: ProcedureBatch) -> list[list[int]]:
        texts = [(step.text or "", self._names(recipe)) for recipe in batch.shown for step in recipe.steps]
        return [_encode(self.tokenizer, *text)[: self.spec.text_positions - 2] for text in texts]

    def loss_terms(self, batch: ProcedureBatch) -> int:
        return sum(len(sentence) + 1 for sentence in self._with_pointers(batch))

    def _mean_of_all_processes(self, batch: ProcedureBatch, rows: Tensor) -> Tensor:
        """So that the pictures are standardised as by the whole batch."""
        if not self._trainer or self.trainer.world_size == 1:
            return rows.mean(0)
        totals = F.pad(rows, (0, 1), value=1).sum(0) * (not batch.is_stand_in)
        totals = self.trainer.strategy.reduce(totals, reduce_op="sum")
        return totals[:-1] / totals[-1]

    def loss(self, batch: ProcedureBatch) -> Tensor:
        """The sum of the words', the selection's, the recall's and the needs' losses, for each token."""
        if self.training and len(batch.pictures):
            self.planner.clips.observe(batch.pictures.detach(), partial(self._mean_of_all_processes, batch))
        plan, sentences = self.plan(batch), self._with_pointers(batch)
        tokens, targets = (
            on_device(np.concatenate(rows), plan.steps)
            for rows in ([[BOS, *words] for words in sentences], [[*words, EOS] for words in sentences])
        )
        logits, named = self.decoder(self.decoder.prepare(plan), tokens, np.array([len(s) + 1 for s in sentences]))
        classes = on_device(np.array([self.classes.get(text, NEW) for text in batch.sentences]), plan.steps)
        total = F.cross_entropy(logits, targets, reduction="sum")
        total += F.binary_cross_entropy_with_logits(plan.selection, named, reduction="sum")
        total += 2 * F.cross_entropy(self.recall(plan), classes, reduction="sum")
        if self.needs:
            logits, later, earlier = self.needs(plan, classes, batch)
            steps = [step for recipe in batch.shown for step in recipe.steps]
            annotated = np.array([any(step.needs is not None for step in recipe.steps) for recipe in batch.shown])
            gold = np.array([i in (steps[j].needs or ()) for j, i in zip(later, earlier, strict=True)], bool)
            truth, known = (on_device(x, logits).to(logits.dtype) for x in (gold, annotated[batch.step_recipes[later]]))
            total += F.binary_cross_entropy_with_logits(logits, truth, known, reduction="sum")
        return total / len(tokens)

    def generate(self, batch: ProcedureBatch) -> list[list[int]]:
        given = self.decoder.prepare(self.plan(batch))
        return search(*self.decoder.start(given, self.spec.text_positions), self.beams)

    def describe(self, batch: ProcedureBatch) -> list[Step]:
        plan = self.plan(batch)
        classes = [self.recall.likeliest(own) for own in self.recall(plan).float().split(batch.step_counts.tolist())]
        texts = [[self._recalled(n, r) for n in own.tolist()] for r, own in zip(batch.shown, classes, strict=True)]
        unfinished = np.flatnonzero([not all(own) for own in texts])
        copies = max(2 * self.samples, self.beams)
        turns = batch.step_counts[unfinished].cumsum() // max(1, min(_STEPS_AT_ONCE, _SENTENCES_AT_ONCE // copies))
        for recipes in (unfinished[turns == turn] for turn in np.unique(turns)):
            for index, written in zip(recipes, self._write(plan, batch, recipes), strict=True):
                texts[index] = [text or new for text, new in zip(texts[index], written, strict=True)]
        steps = [step for recipe, own in zip(batch.shown, texts, strict=True) for step in with_entering(recipe, own)]
        if self.needs:
            logits, later, earlier = self.needs(plan, torch.cat(classes), batch)
            linked = (logits > 0).cpu().numpy()
            later, earlier = later[linked], earlier[linked]
            for index, step in enumerate(steps):
                step.needs = earlier[later == index].tolist()
        return steps

    def _recalled(self, number: int, recipe: Recipe) -> str:
        """The training sentence; or nothing, if it names something that this recipe's list has not."""
        names, listed = self.spec.recurring["sentences"].get(self.sentences[number], ()), recipe.ingredients
        fits = not listed or all(IngredientNames(listed).find(name) for name in names)
        return self.sentences[number] if fits else ""

    def _write(self, plan: Plan, batch: ProcedureBatch, recipes: np.ndarray) -> Iterator[list[str]]:
        """The sentences of each of these recipes of the batch."""
        given = self.decoder.prepare(_of_steps(plan, np.flatnonzero(np.isin(batch.step_recipes, recipes))))
        start = partial(self.decoder.start, given, self.spec.text_positions)
        counts = batch.step_counts[recipes].tolist()

        def drawn(copies: int, temperature: float) -> Iterator[list[Sentences]]:
            found = iter(sample(*start(), copies, temperature, counts) if copies else search(*start(), self.beams))
            return ([list(islice(found, copies or 1)) for _ in range(count)] for count in counts)

        references = drawn(2 * self.samples, _REFERENCE_TEMPERATURE) if self.samples else None
        for index, candidates in zip(recipes, drawn(self.samples, _CANDIDATE_TEMPERATURE), strict=True):
            names = self._names(batch.shown[index])
            chosen = self._choose(candidates, next(references), names) if references else [0] * len(candidates)
            yield [
                decode_with_pointers(self.tokenizer, own[k], names) for own, k in zip(candidates, chosen, strict=True)
            ]

    def _choose(self, candidates: list[Sentences], references: list[Sentences], names: tuple[str, ...]) -> list[int]:
        words = self._words + [tuple(self.tokenizer.split(name)) for name in names]
        ours, theirs = (
            [[tuple([word for token in tokens for word in words[token]]) for tokens in step] for step in samples]
            for samples in (candidates, references)
        )
        return choose_paragraph(ours, theirs, partial(gram_rarity, self.spec))


def _of_steps(plan: Plan, steps: np.ndarray) -> Plan:
    """With only the ingredients that those steps can point to."""
    needed, slots = take(plan.slots, steps).unique(return_inverse=True)
    return Plan(
        take(plan.steps, steps),
        take(plan.pictures, steps),
        plan.ingredients[needed],
        slots,
        take(plan.selection, steps),
    )
