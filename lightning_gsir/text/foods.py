"""The foods that an English text names."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from lightning_gsir.text.mentions import IngredientNames


class Food(NamedTuple):
    names: tuple[str, ...]  # the usual one first
    group: str  # its section of foods.txt


class NamedFood(NamedTuple):
    food: Food
    start: int
    end: int


@cache
def known_foods() -> list[Food]:
    foods, group = [], ""
    for line in (files(__package__) / "foods.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            group = line.strip("[]")
        elif line and not line.startswith("#"):
            foods.append(Food(tuple(line.split(", ")), group))
    return foods


@cache
def _finder() -> tuple[IngredientNames, list[Food]]:
    names = {name: food for food in known_foods() for name in food.names}
    return IngredientNames(names), list(names.values())


def foods_in(text: str) -> list[NamedFood]:
    names, foods = _finder()
    return [NamedFood(foods[index], start, end) for index, start, end in names.find(text)]


def named_ingredients(texts: Iterable[str], beyond: Iterable[str] = ()) -> list[str]:
    """Each food once, in the words that first name it. What is made of them, such as "the sauce", is left out."""
    named: dict[Food, str] = {}
    listed = {found.food for entry in beyond for found in foods_in(entry)}
    for text in texts:
        for food, start, end in foods_in(text):
            if food.group != "dish" and food not in listed and not text.startswith(" of ", end):  # "cloves of garlic"
                named.setdefault(food, text[start:end].lower())
    return list(named.values())
