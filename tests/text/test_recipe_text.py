import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.errors import UserError
from lightning_gsir.text.recipe_text import parse_recipe_text, read_recipe_text
from lightning_gsir.text.recipe_words import join_words, split_words

TITLE, LIST, STEPS = "Green salad", ["1 lettuce", "2.5 tbsp oil"], ["Cut the lettuce.", "Add the oil and mix."]


def parts(text):
    recipe = parse_recipe_text(text)
    return recipe.title, recipe.ingredients, [step.text for step in recipe.steps]


@pytest.mark.parametrize(
    "text",
    [
        "Green salad\n\nIngredients:\n- 1 lettuce\n- 2.5 tbsp oil\n\nMethod:\n1. Cut the lettuce.\n"
        "2. Add the oil and mix.\n",
        "# Green salad\n## Ingredients (for 2)\n* 1 lettuce\n* 2.5 tbsp oil\n---\n**Directions**\n"
        "* Cut the lettuce.\n* Add the oil and mix.",
        "Green salad\nINGREDIENTS\n1 lettuce\n2.5 tbsp oil\nINSTRUCTIONS\nStep 1\nCut the lettuce.\n"
        "\nStep 2\n\nAdd the oil\nand mix.",
        "Green salad\r\n\r\n1 lettuce\r\n2.5 tbsp oil\r\n\r\nCut the lettuce. Add the oil and mix.\r\n",
        "Green salad\n1 lettuce\n2.5 tbsp oil\n1) Cut the lettuce.\n2) Add the oil\n   and mix.",
        "Title: Green salad\nIngredients: 1 lettuce, 2.5 tbsp oil.\n"
        "Method: 1. Cut the lettuce. 2. Add the oil and mix.",
        "Green salad\nYou will need\n•\t1 lettuce\n•\t2.5\u00a0tbsp oil\n\n• Cut the lettuce.\n• Add the oil and mix.",
        "Green salad\nServes 2\nA fresh start.\nIngredients\n1. 1 lettuce\n2. 2.5 tbsp oil\nSteps\n"
        "Cut the lettuce.\nAdd the oil and mix.\nNotes\nEat it.",
        "Green salad\nIngredients\n1 lettuce\n\nFor the dressing:\n2.5 tbsp oil\n\n"
        "Cut the lettuce. Add the\noil and mix.",
    ],
)
def test_the_ways_that_people_lay_out_a_recipe(text):
    assert parts(text) == (TITLE, LIST, STEPS)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Cut the lettuce. Add the oil and mix.", (None, [], STEPS)),
        ("Cut the\nlettuce. Add the oil and mix.", (None, [], STEPS)),
        ("Green salad\nCut the lettuce. Add the oil and mix.", (TITLE, [], STEPS)),
        ("1 lettuce\n2.5 tbsp oil\n\nCut the lettuce.\nAdd the oil and mix.", (None, LIST, STEPS)),
        ("Cut the leek\nBoil it\nServe", (None, [], ["Cut the leek", "Boil it", "Serve"])),
        ("cut the leek\nboil it", (None, [], ["cut the leek", "boil it"])),
        ("- Cut the leek\n- Boil it.", (None, [], ["Cut the leek", "Boil it."])),
        ("Serve", (None, [], ["Serve"])),
        ("Boil for approx. 5 min. or so. Serve!", (None, [], ["Boil for approx. 5 min. or so.", "Serve!"])),
        ("Set the oven to Gas 4. Bake.", (None, [], ["Set the oven to Gas 4.", "Bake."])),
        ("Soup\n\nleek\nwater\n\nBoil them.", ("Soup", ["leek", "water"], ["Boil them."])),
        ("1. Mix these:\nleek and oil.\n2. Serve.", (None, [], ["Mix these: leek and oil.", "Serve."])),
        ("Mix the following:\n- leek\n- oil", (None, [], ["Mix the following:", "leek", "oil"])),
        (
            "サラダ\n【材料】（2人前）\n・レタス 1個\n作り方\n①レタスを切る。\n２．盛る。",
            ("サラダ", ["レタス 1個"], ["レタスを切る。", "盛る。"]),
        ),
    ],
)
def test_text_with_fewer_signs_of_its_parts(text, expected):
    assert parts(text) == expected


def test_lines_that_are_left_out_are_named(capsys):
    parse_recipe_text("Soup\nServes 4\nMethod\nBoil it.\nTip: use a lid.")
    assert "line 2 'Serves 4', line 5 'Tip: use a lid.'" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["", "\ufeff \r\n\r\n", "Soup\nIngredients\n- 1 leek\n- salt", "1.\n2.\n..."])
def test_a_file_without_steps_gets_a_clear_message(tmp_path, text):
    (tmp_path / "soup.txt").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=r"soup\.txt: holds no steps"):
        read_recipe_text(tmp_path / "soup.txt")


@given(st.lists(st.sampled_from(["Method", "Ingredients:", "1.", "- ", "# ", "\n", "\n\n", " ", "Cut it.", "2 eggs"])))
def test_any_text_gives_steps_or_a_clear_message(pieces):
    try:
        assert parts("".join(pieces))[2]
    except UserError as error:
        assert "holds no steps" in str(error)


def test_words_are_cut_as_in_the_corpora():
    text = "Stir-fry 1/2 crème (2.5cm), don't burn it at 180°C."
    words = ["Stir-fry", "1/2", "crème", "(", "2.5cm", ")", ",", "don't", "burn", "it", "at", "180°C", "."]
    assert split_words(text) == words
    assert join_words(words) == text


def test_japanese_is_cut_by_the_known_words():
    words = split_words("レタスときゅうりを切る。", {"と", "きゅうり"})
    assert words == ["レタス", "と", "きゅうり", "を", "切", "る", "。"]
    assert join_words(words) == "レタスときゅうりを切る。"


@given(st.text())
def test_no_character_is_lost_between_words(text):
    assert "".join(split_words(text)) == "".join(text.split())
