"""Steps from pictures alone. A vision-language model drafts each sentence, and SigLIP checks its food and its action.

Either model alone names a wrong food about every other time. Where they agree, and the video's other steps bear them
out, they are mostly right. The settings were chosen on training photos of YouCook2.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from scipy.special import softmax

from lightning_gsir.console import progress
from lightning_gsir.features.siglip import SiglipEncoder
from lightning_gsir.modules.generator.step_writer import PICTURE_SIDE, StepWriter
from lightning_gsir.schema import Recipe
from lightning_gsir.text.foods import Food, foods_in, known_foods
from lightning_gsir.text.visible_actions import ACTIONS, ADD, NO_COOKING
from lightning_gsir.video.pictures import read_steps

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
_FRAMES = 3  # of each step
_STEPS_AT_ONCE = 16  # whose frames are in memory
_FOODS = [food for food in known_foods() if food.group in ("solid", "poured", "general")]
_WORDS = [*(food.names[0] for food in _FOODS), *(verb for action in ACTIONS for verb in action.verbs.split())]
_FOOD_CAPTIONS = ("adding {} to a bowl", "a recipe made with {}")
_SIGLIP_SCALE = 115  # from its cosines to its logits
_LEAST_ODDS = 1e-3  # so that the drafting model cannot rule anything out
_UNLISTED = 1.0  # taken from the logit of a food that is not on the ingredient list
_SURE_FOOD, _SURE_ACTION, _LIKELY_ACTION = 0.36, 0.8, 0.2


class _Evidence(NamedTuple):
    """A step's draft, and both models' logits together for each food and each action."""

    draft: str
    foods: np.ndarray
    actions: np.ndarray


class PictureWriter:
    def __init__(self, model: str, device: torch.device) -> None:
        self.name, self._device = model, device
        self._writer, self._siglip = StepWriter(model), SiglipEncoder()

    def write(self, recipe: Recipe) -> list[str | None]:
        """For each step, a sentence that its frames or its photo bear out, or `None`."""
        seen: dict[int, _Evidence] = {}
        steps = iter(progress(list(enumerate(recipe.steps)), "Looking at the steps", delay=5))
        while batch := dict(islice(steps, _STEPS_AT_ONCE)):
            pictures = read_steps(recipe.model_copy(update={"steps": [*batch.values()]}), _FRAMES, PICTURE_SIDE)
            seen |= self._look(dict(zip(batch, pictures, strict=True)), recipe.ingredients)
        sentences = dict(zip(seen, _checked([*seen.values()], recipe.ingredients), strict=True)) if seen else {}
        return [sentences.get(index) for index in range(len(recipe.steps))]

    def _look(self, frames: dict[int, list[Image.Image]], ingredients: Sequence[str]) -> dict[int, _Evidence]:
        """For those of the steps that show cooking."""
        vectors = {index: self._vector(own) for index, own in frames.items()}
        foods = {i: _SIGLIP_SCALE * self._food_vectors @ v for i, v in vectors.items() if self._shows_cooking(v)}
        drafts = self._writer.drafts([frames[i] for i in foods], ingredients, self._device, _WORDS) if foods else ()
        seen = {}
        for index, (sentence, odds) in zip(foods, drafts, strict=True):
            food_odds = [odds[food.names[0]] for food in _FOODS]
            action_odds = [sum(odds[verb] for verb in action.verbs.split()) for action in ACTIONS]
            actions = self._fits(vectors[index])[:-1] + np.log(np.add(action_odds, _LEAST_ODDS))
            seen[index] = _Evidence(sentence, foods[index] + np.log(np.add(food_odds, _LEAST_ODDS)), actions)
        return seen

    def _shows_cooking(self, vector: np.ndarray) -> bool:
        return bool(self._fits(vector).argmax() < len(ACTIONS))

    def _fits(self, vector: np.ndarray) -> np.ndarray:
        """SigLIP's logit for each action, and last for a picture of something else."""
        return _SIGLIP_SCALE * np.array([(captions @ vector).max() for captions in self._action_vectors])

    @torch.no_grad()
    def _vector(self, frames: Sequence[Image.Image]) -> np.ndarray:
        network = self._siglip.frozen(self._device)
        pixels = torch.stack([self._siglip.preprocess(frame) for frame in frames])
        return _unit(network(pixels.to(next(network.parameters()))).mean(0).cpu().numpy())

    @cached_property
    def _food_vectors(self) -> np.ndarray:
        captions = [caption.format(food.names[0]) for food in _FOODS for caption in _FOOD_CAPTIONS]
        return _unit(_encode_text(captions).reshape(len(_FOODS), len(_FOOD_CAPTIONS), -1).mean(1))

    @cached_property
    def _action_vectors(self) -> list[np.ndarray]:
        captions = [text.split("; ") for text in (*(action.pictures for action in ACTIONS), NO_COOKING)]
        vectors = _encode_text([caption for own in captions for caption in own])
        return np.split(vectors, np.cumsum([len(own) for own in captions])[:-1])


def _checked(seen: list[_Evidence], ingredients: Sequence[str]) -> Iterator[str | None]:
    listed = {named.food for entry in ingredients for named in foods_in(entry)}
    allowed = np.array([food.group != "general" and (not listed or food in listed) for food in _FOODS])
    logits = np.array([step.foods for step in seen]) - (_UNLISTED * ~allowed if listed else 0)
    foods = softmax((logits + logits.mean(0)) / 2, axis=1) * allowed  # a recipe's steps share their foods
    for step, own in zip(seen, foods, strict=True):
        food = _FOODS[own.argmax()] if own.max() >= _SURE_FOOD else None
        yield checked_sentence(step.draft, food, softmax(step.actions))


def checked_sentence(draft: str, food: Food | None, actions: np.ndarray) -> str | None:
    """The draft, if it says no more than is seen; else what is seen, in the fewest words; else `None`.

    `food` is the one that is surely there, and `actions` has the probability of each of `ACTIONS`.
    """
    action = ACTIONS[actions.argmax()]
    if food is None:
        return action.without_food if actions.max() >= _SURE_ACTION else None
    if clause := re.match(r"(\w+) [\w -]+?(?=[.,]| which\b)", draft):
        likely = sum(p for p, each in zip(actions, ACTIONS, strict=True) if clause[1].lower() in each.verbs.split())
        names = {clause[0][named.start : named.end] for named in foods_in(clause[0])}
        if likely >= _LIKELY_ACTION and len(names) == 1 and names < {food.names[0] + end for end in ("", "s", "es")}:
            return f"{clause[0]}."
    return (ADD if food.group == "poured" else action).sentence(food.names[0])


def _encode_text(captions: list[str]) -> np.ndarray:
    """With an encoder of its own, so that the text tower does not stay in memory beside the drafting model."""
    return SiglipEncoder().encode_text(captions)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
