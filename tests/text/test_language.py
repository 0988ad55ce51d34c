import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.files import read_json_lines
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.language import language_of, stated_language, with_languages


@pytest.mark.parametrize(
    "text", ["", "Cut", "Intro", "salsa verde", "Add crème fraîche", "pour in stock", "Pipette 50 µl", "Add 塩 to it"]
)
def test_short_english_stays_english(text):
    assert language_of([text]) == "en"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Zwiebel hacken"),
        ("fr", "Coupez les poires pour la tarte"),
        ("es", "Corta el tomate"),
        ("pt", "Corte a cebola e frite no azeite."),
        ("zh", "切番茄"),
        ("ja", "200gの豚肉をBBQソースで焼く"),
        ("th", "หั่นหอม"),
        ("he", "חותכים את הבצל"),
    ],
)
def test_short_text_in_other_languages(language, text):
    assert language_of([text]) == language


def test_names_of_languages():
    names = ["JA", "jpn", "Japanese", "ja-orig", "zh_hans", "old", "forced", "v2", ""]
    assert list(map(stated_language, names)) == ["ja", "ja", "ja", "ja", "zh-Hans", None, None, None, None]


def test_a_short_recipe_takes_the_language_of_its_neighbours():
    texts = ["Die Gurken waschen und in dünne Scheiben schneiden, dann salzen.", "Salzen", "胡瓜を切る", "Salzen"]
    recipes = [Recipe(id="a", steps=[Step(text=text)]) for text in texts]
    recipes[-1].language = "en"
    assert [recipe.language for recipe in with_languages(recipes)] == ["de", "de", "ja", "en"]


@given(st.lists(st.text()))
def test_any_text_gets_a_tag(texts):
    tag = language_of(texts)
    assert tag in (stated_language(tag), "und")


@pytest.mark.parametrize(("name", "language"), [("youcook2_timed", "en"), ("youcook2_photos_ja", "ja")])
def test_each_real_recipe_is_told_by_its_own_text(real_data, name, language):
    records = read_json_lines(real_data / "corpora" / name / "recipes.jsonl")
    assert {language_of(step["text"] for step in record["steps"]) for _, record in records} == {language}
