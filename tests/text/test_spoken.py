from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.schema import Recipe
from lightning_gsir.text.spoken import PHRASE_CHARACTERS, phrases, said_in_steps

TIMED = [{"start": 10, "end": 20}, {"start": 40, "end": 50}]


@given(st.lists(st.text("ab 切.。", max_size=900), max_size=4))
def test_phrases_are_short_and_in_order_and_lose_nothing(texts):
    lines = [{"text": text, "start": 10 * i, "end": 10 * i + 8} for i, text in enumerate(texts)]
    found = phrases(Recipe(id="a", speech=lines))
    assert "".join(line.text for line in found).replace(" ", "") == "".join(texts).replace(" ", "")
    assert all(0 < len(line.text) <= PHRASE_CHARACTERS and line.start < line.end for line in found)
    assert [line.start for line in found] == sorted(line.start for line in found)


def test_timed_sentences_go_to_the_step_in_which_they_are_said():
    lines = [("Fry it.", 42, 44), ("Hello all. Cut a leek.", 2, 16), ("Nice day.", 28, 30)]
    speech = [dict(zip(("text", "start", "end"), line, strict=True)) for line in lines]
    assert said_in_steps(Recipe(id="a", steps=TIMED, speech=speech)) == ["Cut a leek.", "Fry it."]


def test_lines_that_name_their_step_go_to_it():
    speech = [{"text": "Cut.", "step": 0}, {"text": "Fry.", "step": 2}, {"text": "Stir.", "step": 2}]
    assert said_in_steps(Recipe(id="a", steps=[{}] * 4, speech=speech)) == ["Cut.", "", "Fry. Stir.", ""]


def test_plain_text_runs_evenly_through_the_video():
    speech = [{"text": "Hey. Cut. Hmm. Hmm. Fry. Bye."}]
    assert said_in_steps(Recipe(id="a", steps=TIMED, speech=speech, duration=60)) == ["Cut.", "Fry."]
    assert said_in_steps(Recipe(id="a", steps=[{}, {}], speech=speech)) == ["Hey. Cut. Hmm.", "Hmm. Fry. Bye."]
