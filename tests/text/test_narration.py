"""All speech here is synthetic."""

import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.schema import Step, Utterance
from lightning_gsir.text.faithful import is_faithful
from lightning_gsir.text.foods import named_ingredients
from lightning_gsir.text.narration import english_clauses
from lightning_gsir.text.spoken_steps import corrected, said_during, silences, spoken_steps, step_text
from lightning_gsir.text.timed_text import Kind, Said, TimedText

TALK = [
    "Hi everyone, today we're going to bake a leek pie.",
    "So first I'm just gonna slice two leeks.",
    "My grandmother used to cook this every Sunday.",
    "Now melt the butter in a pan.",
    "I love that smell.",
    "Then we'll add the leeks.",
    "Thanks for watching, and hit the like button!",
]
STEPS = ["Slice two leeks.", "Melt the butter in a pan.", "Add the leeks."]


def clauses(lines, seconds=4.0, pause=0.0):
    speech = [Utterance(text=t, start=n * seconds, end=(n + 1) * seconds - pause) for n, t in enumerate(lines)]
    return english_clauses(TimedText(speech))


def instructions(lines, **timing):
    return [clause.text for clause in clauses(lines, **timing) if clause.kind is Kind.INSTRUCTION]


@pytest.mark.parametrize(
    "spoken, written",
    [
        ("Okay, now we 're going to go ahead and drain it .", "Drain it."),
        ("Next I'm finely chopping the parsley because it looks nice.", "Finely chop the parsley."),
        ("When it boils, you’ll want to add 1.5 cups of rice.", "When it boils, add 1.5 cups of rice."),
        ("Um, start by peeling the potatoes. [Music]", "Peel the potatoes."),
        ("I'm going to spatchcock the chicken.", "Spatchcock the chicken."),
        ("Hey guys, cook the rice.", "Cook the rice."),
        ("Heat a little oil in a pan until it shimmers.", "Heat a little oil in a pan until it shimmers."),
        ("And in goes the dill.", "In goes the dill."),
        ("Don't stir it.", "Don't stir it."),
        ("You can add chili.", "You can add chili."),
        ("I'm not going to add salt.", None),
        ("I would never fry the garlic.", None),
        ("Do you peel your tomatoes?", None),
        ("Let's get cooking!", None),
        ("Drop a comment below.", None),
        ("Butter is so expensive these days.", None),
    ],
)
def test_one_sentence(spoken, written):
    assert instructions([spoken]) == ([written] if written else [])


def test_a_bare_ingredient_counts_only_after_an_instruction():
    lines = ["Two eggs.", "Add the flour.", "And a pinch of salt.", "The eggs came from a farm."]
    assert instructions(lines) == ["Add the flour.", "A pinch of salt."]


@given(st.integers(1, 40), st.booleans())
def test_neither_punctuation_nor_the_cutting_of_lines_matters(words_a_line, punctuated):
    words = (" ".join(TALK) if punctuated else re.sub(r"[.,!]", "", " ".join(TALK).lower())).split()
    lines = [" ".join(words[start : start + words_a_line]) for start in range(0, len(words), words_a_line)]
    assert instructions(lines) == STEPS


def test_a_step_starts_with_its_words_and_ends_before_the_farewell():
    steps = spoken_steps(clauses(TALK, pause=0.5), 28)
    assert [(s.start, s.end, s.text) for s in steps] == list(zip([4, 12, 20], [8.5, 16.5, 24], STEPS, strict=True))


@given(st.lists(st.tuples(st.text(max_size=20) | st.sampled_from(TALK), st.floats(0, 99), st.floats(0, 30))))
def test_any_speech_gives_steps_in_order_within_the_video(lines):
    said = english_clauses(TimedText([Utterance(text=t, start=start, end=start + n) for t, start, n in lines]))
    steps = spoken_steps(said, 100)
    assert len(steps) <= 12 and all(step.text and step.end <= 100 for step in steps)
    assert all(step.end <= following.start for step, following in pairwise(steps))


def test_a_day_of_instructions_fits_a_recipe_and_loses_none():
    said = [Said(f"Add {n} peas.", 8 * n, 8 * n + 2, Kind.INSTRUCTION) for n in range(10_000)]
    steps = spoken_steps(said, 86_400)
    assert len(steps) == 1000 and " ".join(step.text for step in steps) == " ".join(clause.text for clause in said)


def test_given_steps_get_each_instruction_once():
    steps = [Step(start=0, end=5), Step(start=5, end=9), Step(start=18, end=19), Step(start=25, end=28)]
    assert list(map(step_text, said_during(steps, clauses(TALK)))) == ["", STEPS[0], STEPS[1], STEPS[2]]
    assert silences(steps, 100) == [(28, 100)]


def test_a_step_finder_is_corrected_by_the_speech():
    found = [Step(start=0, end=3), Step(start=3.5, end=9), Step(start=11, end=24), Step(start=25, end=28)]
    leisurely, brisk = (corrected(found, clauses(TALK), seconds, by_pictures=False) for seconds in (300, 28))
    assert leisurely == found[1:3]
    assert [(step.start, step.end) for step in brisk] == [(3.5, 9), (12, 17), (20, 24)]


def test_named_ingredients():
    texts = ["Add two cloves of garlic and Olive Oil to the sauce.", "Add more oil, a spring onion and the eggs."]
    assert named_ingredients(texts) == ["garlic", "olive oil", "spring onion", "eggs"]
    assert named_ingredients(texts, beyond=["2 scallions", "1 egg"]) == ["garlic", "olive oil"]


@pytest.mark.parametrize(
    "rewritten, faithful",
    [
        ("Add two cups of milk and one egg, and don't stir.", True),
        ("Add two cups of milk and one egg, and stir.", False),
        ("Add one egg and two cups of milk, and don't stir.", False),
        ("Add two cups of milk, and don't stir.", False),
        ("Add two cups of warm milk and one egg, and don't stir.", False),
        ("Add two cups of milk and one egg, and don't.", False),
    ],
)
def test_a_rewrite_may_only_drop_the_padding(rewritten, faithful):
    assert is_faithful(rewritten, "Throw in like two cups of my milk and one lovely egg. Don't stir it.") == faithful
