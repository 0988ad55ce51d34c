"""What must hold for every generator, whatever its weights."""

from copy import deepcopy
from dataclasses import replace
from itertools import chain
from random import Random

import numpy as np
import pytest
import torch

from lightning_gsir.datamodules.procedure import ProcedureData
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.nn.kernels import fast_kernels
from lightning_gsir.registry import MODULES
from lightning_gsir.schema import Features, Recipe, Step
from lightning_gsir.text.tokenizers import EOS, UNK

FOODS = ["egg", "red onion", "salt", "olive oil", "rice", "leek"]
VERBS = ["cut the", "add some", "fry and stir the", "serve"]
GENERATORS = {
    "mart": ("mart", {"memory_cells": 2}, "shuffled"),
    "mart without lists": ("mart", {}, "none"),
    "transformer_xl": ("transformer_xl", {}, "shuffled"),
    "transformer_xl without lists": ("transformer_xl", {}, "none"),
    "both matrices": ("structure_aware", {}, "shuffled"),
    "ingredient_step": ("structure_aware", {"step_step": False}, "shuffled"),
    "step_step": ("structure_aware", {"ingredient_step": False}, "shuffled"),
    "video only": ("structure_aware", {"ingredient_step": False, "step_step": False}, "shuffled"),
    "copy_generator": ("copy_generator", {"samples": 4, "name_dropout": 0}, "shuffled"),
    "copy_generator by search": ("copy_generator", {"samples": 0, "name_dropout": 0}, "shuffled"),
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Has a one-step recipe, an empty list, an empty sentence, and clips from under a row to over the limit."""
    folder, random, recipes = tmp_path_factory.mktemp("corpus"), Random(0), []
    for number, (steps, foods) in enumerate([(3, 4), (1, 2), (5, 0), (2, 6), (4, 3), (2, 2)]):
        listed = random.sample(FOODS, foods)
        np.save(folder / f"{number}.npy", np.random.default_rng(number).normal(size=(300, 6)))
        texts = [f"{random.choice(VERBS)} {random.choice(listed or FOODS)}" for _ in range(steps)]
        recipe = Recipe(
            id=str(number),
            split="test" if number == 5 else "train",
            title=f"Dish {number}",
            ingredients=listed,
            features=Features(path=str(folder / f"{number}.npy"), fps=1),
            steps=[
                Step(text=text * (j != 3), start=50 * j, end=50 * j + [0.1, 45, 4, 34, 9][j], needs=[0] * (j > 0))
                for j, text in enumerate(texts)
            ],
        )
        recipes.append(recipe)
    write_corpus(recipes, folder)
    return folder


@pytest.fixture(scope="module", params=GENERATORS)
def generator(request, corpus):
    name, options, ingredients = GENERATORS[request.param]
    data = ProcedureData(path=str(corpus), ingredients=ingredients, min_count=1, clip_positions=40, text_positions=9)
    torch.manual_seed(0)
    module = MODULES[name](data.spec, width=16, heads=2, **options).double().eval()
    for weights in module.parameters():
        if weights.ndim > 1:
            weights.data.normal_(std=0.3)  # or else no input would move the output
    data.setup("fit")

    def collate(recipes, training):
        batch = data.collate(recipes, training)
        return replace(batch, pictures=batch.pictures.double(), times=batch.times.double())

    return module, collate, data.splits["train"]


def with_text(recipe, step, text):
    steps = [s.model_copy(update={"text": text}) if j == step else s for j, s in enumerate(recipe.steps)]
    return recipe.model_copy(update={"steps": steps})


@pytest.mark.parametrize("beams", [1, 3])
@torch.no_grad()
def test_a_recipes_output_does_not_depend_on_its_batch(generator, beams, monkeypatch):
    module, collate, recipes = generator
    monkeypatch.setattr(module, "beams", beams)
    together = module.predict(collate(recipes, False))
    assert together == [module.predict(collate([recipe], False))[0] for recipe in recipes]
    assert len({step.text for recipe in together for step in recipe.steps}) > 2


@torch.no_grad()
def test_a_recipes_logits_do_not_depend_on_its_batch(generator):
    module, collate, recipes = generator
    together = module(collate(recipes, True))
    for recipe in recipes:
        alone = module(collate([recipe], True))
        torch.testing.assert_close(together[: len(alone), : alone.shape[1]], alone)
        together = together[len(alone) :]


@torch.no_grad()
def test_cached_decoding_equals_full_passes(generator):
    module, collate, recipes = generator
    batch = collate(recipes, False)
    sentences = module.generate(batch)
    lengths = [len(sentence) for sentence in sentences]
    logits = module(replace(batch, tokens=torch.tensor(list(chain(*sentences))), text_lengths=np.array(lengths)))
    logits[:, :EOS] = logits[:, UNK] = -torch.inf
    assert [best[:-1].tolist() for best in logits.argmax(1).split(lengths)] == [tokens[1:] for tokens in sentences]


@torch.no_grad()
def test_no_word_sees_a_later_word(generator):
    module, collate, recipes = generator
    first, second = (collate([with_text(recipes[0], 1, f"cut the {verb} the")], True) for verb in ("add", "fry"))
    changed = int((first.tokens != second.tokens).nonzero())
    ours, theirs = (module(batch).nan_to_num(neginf=0) for batch in (first, second))
    torch.testing.assert_close(ours[:changed], theirs[:changed])
    assert not torch.allclose(ours[changed], theirs[changed])


@torch.no_grad()
def test_generation_never_sees_the_reference_text(generator):
    module, collate, recipes = generator
    batch = collate(recipes, False)
    assert len(batch.tokens) == 0
    assert {(r.title, step.text, step.needs) for r in batch.shown for step in r.steps} == {(None, None, None)}
    assert module.predict(batch) == module.predict(collate([with_text(r, 0, "serve rice") for r in recipes], False))


@torch.no_grad()
def test_the_order_of_the_list_changes_no_text(generator):
    module, collate, recipes = generator
    turned = [recipe.model_copy(update={"ingredients": recipe.ingredients[::-1]}) for recipe in recipes]
    ours, theirs = ([step.text for step in module.describe(collate(some, False))] for some in (recipes, turned))
    assert ours == theirs


def test_the_cpu_kernels_give_the_plain_loss_which_reaches_every_weight(generator):
    module, collate, recipes = generator
    batch = collate(recipes, True)
    with fast_kernels(torch.device("cpu"), on_cpu=True):
        loss = module.loss(batch)
    torch.testing.assert_close(loss, module.loss(batch))
    # No sentence recurs here and no name has a vector, so the weights for those have nothing to learn.
    used = [item for item in module.named_parameters() if not item[0].startswith(("recall.", "planner.match"))]
    names, weights = zip(*used, strict=True)
    for name, gradient in zip(names, torch.autograd.grad(loss, weights), strict=True):
        assert gradient.isfinite().all(), name
        assert gradient.any() or ".cross." in name, name  # with video only, the decoder has one key to choose from


def test_a_training_step_never_waits_for_its_device(generator, monkeypatch):
    """Meta tensors have no values to read back, and do not mix with the host's."""
    module, collate, recipes = generator
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda device: False)  # it does not know this one
    module = deepcopy(module).train().to("meta")
    module.loss(collate(recipes, True).to(torch.device("meta"))).backward()
    assert any(weights.grad is not None and weights.grad.is_meta for weights in module.parameters())
