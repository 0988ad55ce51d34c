"""Recipes as sites print them and people type them."""

import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_gsir.errors import UserError
from lightning_gsir.text.recipe_text import parse_recipe_text

LIST, STEPS = ["3 carrots", "1 l water"], ["Grate the carrots.", "Boil them in the water.", "Serve warm."]
SOUP = ("Carrot soup", LIST, STEPS)
TOP = "Carrot soup\n\nIngredients\n3 carrots\n1 l water\n\n"
MARKDOWN_TOP = "# Carrot soup\n\n## Ingredients\n\n- 3 carrots\n- 1 l water\n\n"
LINES = "Grate the carrots.\nBoil them in the water.\nServe warm.\n"
NUMBERED = "1. Grate the carrots.\n2. Boil them in the water.\n3. Serve warm.\n"
BULLETS = "- Grate the carrots.\n- Boil them in the water.\n- Serve warm.\n"


def parts(text, name="a.txt"):
    recipe = parse_recipe_text(text, where=name)
    return recipe.title, recipe.ingredients, [step.text for step in recipe.steps]


MARKDOWN = [
    "---\ntitle: 'Carrot soup'\ntags: [easy]\n---\n\nA [winter](/w) dish.\n\n## Ingredients\n\n- 3 **carrots**\n"
    "- 1 l [water][w]\n\n## Directions\n\n1. Grate the _carrots_.\n2. Boil them in the `water`.<!-- ok -->\n"
    "3. Serve <b>warm</b>.\n\n![a bowl](bowl.png)\n\n## Thanks\n\n- My aunt\n\n[w]: /water\n",
    '+++\ntitle = "Carrot soup"\n+++\n' + MARKDOWN_TOP + "## Method\n" + BULLETS,
    "---\ntitle: Carrot soup\ningredients:\n- 3 carrots\n- 1 l water\ndirections:\n" + BULLETS + "---\nA fine dish.",
    MARKDOWN_TOP
    + "## Method\n### Step 1: Grating\nGrate the carrots.\n\n### Step 2 - Boil\n\nBoil them in the\nwater.\n"
    "### Step 3\nServe warm.",
    MARKDOWN_TOP + "## 1. Prepare\nGrate the carrots.\n## 2. Cook\nBoil them in the water.\n## 3. Serve warm.",
    MARKDOWN_TOP + "## Method\n**Step 1: Prepare**\nGrate the carrots.\n\n**Step 2: Cook**\nBoil them in the water.\n\n"
    "**Step 3:** Serve warm.",
    MARKDOWN_TOP + "## Method\n1. **Prepare**\n   Grate the carrots.\n2. **Cook**\n\n   Boil them in the water.\n"
    "3. **Serve warm.**",
    MARKDOWN_TOP + "## Method\n### Vegetables\n1. Grate the carrots.\n### Soup\n1. Boil them in the water.\n"
    "2. Serve warm.\n## Who wrote this\nAnn has cooked since 1990. She lives by the sea.",
    MARKDOWN_TOP + "## Method\n1. Grate the carrots.\n\n> **Tip:** Mind your fingers.\n\n2. Boil them in the water.\n"
    "   > It takes a while.\n3. Serve warm.",
    MARKDOWN_TOP + "## Method\nGrate the carrots.\n### Tip\nUse the coarse side.\n### Cooking\nBoil them in the water."
    "\n## To serve\nServe warm.",
    MARKDOWN_TOP + "## Into the kitchen\n" + NUMBERED + "## Drinks\nPour a dry cider with it.",
    MARKDOWN_TOP + "## Grating\nGrate the carrots.\n## On the stove\nBoil them in the water.\n\nServe warm.",
    MARKDOWN_TOP + "## The day before\nGrate the carrots.\n## Method\n1. Boil them in the water.\n2. Serve warm.",
    MARKDOWN_TOP + "## Method\n" + NUMBERED + "## Notes\n1. Use old carrots.\n2. Add more.\n3. Salt.\n4. Freeze it.",
    MARKDOWN_TOP + "## Method\n" + BULLETS + "## Storage and reheating\n- Keep it cold.\n## Changelog\n- First draft.",
    MARKDOWN_TOP + NUMBERED + "\n## Acknowledgements\n\nAnn gave me this.",
    "# Carrot soup\n## Why I love it\nIt is cheap.\n## From the market\n- 3 carrots\n- 1 l water\n## Go!\n" + NUMBERED,
    "Carrot soup\n===\n\n🥕 Ingredients\n---\n| Amount | What |\n|---|---|\n| 3 | carrots |\n| 1 l | water |\n\n"
    "👩‍🍳 Cooking instructions\n---\n" + LINES + "---\n",
    "# Carrot soup\n## Ingredients\n### Vegetables\n- [ ] 3 carrots\n\n**Liquid**\n- [x] 1 l water\n## Tools\n- Pot\n"
    "## How to make it\n1. Grate the carrots.\n1. Boil them in the water.\n1. Serve warm.",
    MARKDOWN_TOP + "## Method\n<ol><!-- a -->\n" + "".join(f"<li>{text}</li>\n" for text in STEPS) + "<!-- b --></ol>",
    "**Carrot soup**\n\n**Ingredients:**\n* 3 carrots\n* 1 l water\n\n**Steps:**\n" + NUMBERED,
]
PLAIN = [
    "Carrot soup\nPrep Time 5 minutes mins\nCourse: Starter\nServings 2\nEquipment\n▢ Grater\nIngredients 1x2x3x\n"
    "▢\n3 carrots\n▢ 1 l water\nInstructions\n" + LINES + "Recipe Notes\nAdd cream.\nNutrition\nFat: 1g",
    "Carrot soup\nIngredients\nBase\n3 carrots\nClear Broth\n1 l water\nMethod\nPrepare the base\nGrate the carrots.\n"
    "Cook the broth\nBoil them in the water.\nServe warm.",
    "Carrot soup\nINGREDIENTS\nVEGETABLES\n3 carrots\nLIQUID\n1 l water\nMETHOD\nFor the base\n1. Grate the carrots.\n"
    "For the soup\n2. Boil them in the water.\n3. Serve warm.",
    "Carrot soup\nIngredients\nVegetables\n- 3 carrots\nFor the broth\n- 1 l water\nKitchen tools\n- Pot\n\n"
    + NUMBERED,
    TOP + "Step 1: Prepare\nGrate the carrots.\nStep 2: Cook\nBoil them in the water.\nStep 3: Eat\nServe warm.",
    TOP + "Method\n" + NUMBERED + "\nAbout the cook\nAnn lives by the sea.\n",
    TOP + "Method\n" + LINES + "\nAbout the cook\nAnn lives by the sea.\n",
    TOP + "Method\n" + LINES + "Tip\nAdd cream.\n\nSource: my aunt",
    TOP + "Method\n1 Grate the carrots.\n2 Boil them in the water.\n3 Serve warm.",
    TOP + "Method\n1\nGrate the carrots.\n2\nBoil them in the water.\n3\nServe warm.",
    TOP + "Method\n- Grate the carrots.\nHint\nUse the coarse side.\n- Boil them in the water.\n- Serve warm.",
    TOP + "Method\nGrate the carrots.\nTip: use the coarse\nside.\nBoil them in the water.\nServe warm.",
    "Carrot soup\n\nMethod\n" + LINES + "\nIngredients\n3 carrots\n1 l water",
    "Carrot soup\n\n" + NUMBERED + "\nIngredients\n3 carrots\n1 l water",
    "Carrot soup\n\nMy aunt made this every winter.\n\n3 carrots\n1 l water\n\n" + LINES,
    "Carrot soup\nPreparation: 10 min\nWhat you'll need:\n3 carrots\n1 l water\nWhat to do:\n" + LINES,
    "Carrot soup\nIngredients\nCarrots\n3 carrots\nLiquid\n1 l water\nMethod\nCut the carrots\nGrate the carrots.\n"
    "Heat the water\nBoil them in the water.\nServe warm.",
    TOP + "At the stove\n" + NUMBERED + "\nEnjoy!\n\nMy aunt wrote this down.",
    TOP + "Notes\nOld carrots will do.\n\n" + NUMBERED,
    (TOP + LINES).replace("\n", "\n\n"),
]


@pytest.mark.parametrize("text", MARKDOWN, ids=range(len(MARKDOWN)))
def test_markdown(text):
    assert parts(text, "a.md") == parts(text.replace("\n", "\r\n"), "a.md") == SOUP


@pytest.mark.parametrize("text", PLAIN, ids=range(len(PLAIN)))
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_plain_text(text, name):
    assert parts(text, name) == SOUP


@pytest.mark.parametrize("tip", ["Tip", "Notes:", "CHEF'S TIP", "Pro tip", "Good to know", "Nutrition"])
@pytest.mark.parametrize("method", ["Method\n", "Directions:\n", "How to make it\n", "Off we go:\n", ""])
def test_numbered_steps_go_on_after_a_remark(method, tip):
    title, _, steps = parts("Carrot soup\n\n" + method + NUMBERED.replace("2.", f"{tip}\nUse the coarse side.\n2."))
    assert (title, steps) == ("Carrot soup", STEPS)


@pytest.mark.parametrize("heading", ["Ingredients:", "You'll need", "Shopping list", "Get these:"])
@pytest.mark.parametrize("gap", ["\n", "\n\n"])
@pytest.mark.parametrize("end", ["", "."])
def test_steps_with_no_full_stops_under_no_heading(heading, gap, end):
    steps = ["Quarter the figs", "Add honey", f"Serve cold{end}"]
    assert parts(f"{heading}\n4 figs\nhoney{gap}" + "\n".join(steps)) == (None, ["4 figs", "honey"], steps)


@pytest.mark.parametrize(
    ("language", "listing", "method", "listed", "steps"),
    [
        ("de", "Zutaten für 2 Personen", "So geht’s", "2 Gurken|Dill", "Die Gurken hobeln|Mit dem Dill mischen"),
        ("fr", "Ingrédients :", "Préparation :", "2 poires|Sucre", "Épluchez les poires.|Ajoutez le sucre."),
        ("es", "INGREDIENTES", "ELABORACIÓN", "2 peras|Azúcar", "Pela las peras.|Añade el azúcar y mezcla."),
        ("it", "Ingredienti", "Procedimento", "2 pere|Zucchero", "Sbucciare le pere.|Aggiungere lo zucchero."),
        ("ru", "Ингредиенты:", "Приготовление:", "Груши 2 шт|Сахар", "Очистите груши.|Добавьте сахар."),
        ("zh", "用料", "步骤", "黄瓜|盐", "黄瓜切片|加盐拌匀"),
        ("ja", "■材料 2人分", "＜作り方＞", "胡瓜 1本|塩 少々", "胡瓜を切る|塩をふる"),
        ("ko", "재료", "만드는 법", "오이|소금", "오이를 썬다|소금을 뿌린다"),
        ("hi", "सामग्री", "विधि", "खीरा|नमक", "खीरे को काटें।|नमक डालें और मिलाएं।"),
        ("lt", "Reikės:", "Gaminimas:", "2 agurkai|1 citrina", "Supjaustykite agurkus.|Įberkite druskos."),
    ],
)
@pytest.mark.parametrize("form", ["{}\n{}\n\n{}\n{}", "## {}\n- {}\n## {}\n- {}"])
def test_other_languages(form, language, listing, method, listed, steps):
    between = "\n- " if "-" in form else "\n"
    text = form.format(listing, listed.replace("|", between), method, steps.replace("|", between))
    recipe = parse_recipe_text(("# Abc\n" if "#" in form else "Abc\n\n") + text)
    assert (recipe.title, recipe.language, recipe.ingredients) == ("Abc", language, listed.split("|"))
    assert [step.text for step in recipe.steps] == steps.split("|")


@pytest.mark.parametrize(
    "listed",
    [
        ["Salt", "2 eggs", "Soy sauce", "1 leek"],
        ["2 eggs", "Brown sugar", "Cream cheese", "1 tsp. Salt", "Salt and pepper, to taste."],
        ["4 beef tips", "Slice of bread", "Cut green beans", "1 leek"],
    ],
)
@pytest.mark.parametrize("method", ["Method\n", "\n"])
def test_ingredients_with_no_amount_are_kept(listed, method):
    assert parts("Ingredients\n" + "\n".join(listed) + f"\n{method}{LINES}") == (None, listed, STEPS)


@pytest.mark.parametrize(
    "steps",
    [
        ["Mix all ingredients", "Follow the package directions", "Cook 20 minutes", "Bake: 5 min"],
        ["Preheat the oven", "Grate the carrots.", "Mix well", "Serve."],
        ["Grate the carrots.", "Season", "Serve."],
        ["Add <your sauce> if 2 < 3.", "Cut into 2*3*4 cm blocks."],
    ],
)
def test_steps_that_look_like_something_else_are_kept(steps):
    assert parts("Method\n" + "\n".join(steps)) == (None, [], steps)


def test_a_title_may_hold_the_words_of_a_heading():
    for title in ("How to make soup", "Beef tips", "紅焼肉的做法"):
        assert parts(f"# {title}\nA classic.\n## Method\n{LINES}") == (title, [], STEPS)


def test_a_title_may_be_given_last():
    assert parts("Method\n1. Salt it.\nAbout me\nI cook.\nTitle: Fish") == ("Fish", [], ["Salt it."])


def test_a_list_within_a_step_belongs_to_it():
    assert parts("1. Mix these:\n   - oil\n   - salt\n2. Serve.", "a.md")[2] == ["Mix these: oil, salt", "Serve."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Method\nCut it.\nTip\nUse a knife.\nAdd salt.\nServe.", "line 5: 'Add salt.' may be a step, or belong"),
        ("Method\nCut it.\nNotes\nIt is tough.\n\nAdd salt.\nServe.", "line 6: 'Add salt.' may be a step"),
        ("## Method\nCut it.\n## Next day\nFry it.", "line 3: 'Next day' may head more steps, or remarks"),
        (
            "## Zubereitung\nDie Zwiebeln schneiden.\n## Anrichten\nDie Suppe in Teller füllen.",
            "line 3: 'Anrichten' may",
        ),
        (MARKDOWN_TOP + "## Method\nCut it.\n" + MARKDOWN_TOP, "line 10: 'Carrot soup' starts a second recipe"),
        ("---\nlang: en\ntitle: Soup: easy\n---\nCut it.", "line 3: broken front matter"),
        ('{"name": "Soup"}', "holds no schema.org Recipe"),
        ('{"@type": "Recipe",\n"name" "Soup"}', "line 2: broken JSON"),
        ("<html><p>Cut it.</p></html>", "holds no schema.org Recipe"),
    ],
    ids=range(9),
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_line(text, message):
    with pytest.raises(UserError, match=message):
        parts(text)


def test_a_doubtful_line_is_kept_and_named(capsys):
    text = "Ingredients\nSpaghetti\n2 eggs\nPecorino\n1 leek\nMethod\nBoil the pasta\nUse salt.\nFry the leek\nStir it."
    _, listed, steps = parts(text)
    assert (len(listed), len(steps)) == (4, 4)
    notes = capsys.readouterr().err
    assert "line 4: 'Pecorino' has no amount" in notes and "line 9: 'Fry the leek' has no full stop" in notes


def step(text, **more):
    return {"@type": "HowToStep", "text": text, **more}


@pytest.mark.parametrize(
    "instructions",
    [
        STEPS,
        " ".join(STEPS),
        NUMBERED,
        [NUMBERED],
        NUMBERED.splitlines(),
        "<ol>" + "".join(f"<li>{text}</li>" for text in STEPS) + "</ol>",
        [step(f"<p>{text.replace(' ', '&amp;nbsp;')}</p>", name="A step") for text in STEPS],
        [step(text, position=place) for place, text in reversed(list(enumerate(STEPS)))],
        {"@type": "ItemList", "itemListElement": [{"@type": "ListItem", "item": {"name": text}} for text in STEPS]},
        [
            {"@type": "HowToSection", "name": "Base", "itemListElement": step(STEPS[0])},
            {"@type": "HowToStep", "itemListElement": [{"text": STEPS[1]}, {"@type": "HowToTip", "text": "Wait."}]},
            {"@id": "#last"},
            {"@type": "HowToSection", "name": "Recipe Notes", "itemListElement": [step("It keeps.")]},
        ],
    ],
    ids=range(10),
)
def test_schema_org(instructions):
    recipe = {"@type": ["Recipe"], "name": "Carrot soup", "recipeIngredient": LIST, "recipeInstructions": instructions}
    others = [{"@type": "WebSite", "name": "Soups"}, step(STEPS[2], **{"@id": "#last"})]
    graph = json.dumps({"@context": "https://schema.org", "@graph": [*others, recipe]})
    page = f'<!DOCTYPE html><script type="application/ld+json">{graph}</script><p>Subscribe.</p>'
    assert parts(graph) == parts(page) == parts(json.dumps([{"mainEntity": recipe}, *others])) == SOUP


def test_a_stated_language_wins():
    published = {"@type": "HowTo", "inLanguage": "pt_BR", "step": STEPS}
    assert parse_recipe_text(json.dumps(published)).language == "pt-BR"
    assert parse_recipe_text("---\nlang: no\n---\n" + LINES).language == "no"


REMARKS = ["", "Tip\nIt keeps.\n", "Note: it keeps.\n", "\nSecret\nIt keeps.\n", "\n## Video\n", "For the sauce\n"]


@given(st.lists(st.sampled_from(REMARKS), min_size=2, max_size=6), st.sampled_from(["", "Method\n", "## Steps\n"]))
def test_no_numbered_step_is_dropped(remarks, heading):
    steps = [f"Stir {count} times." for count in range(len(remarks))]
    method = "".join(f"{i + 1}. {text}\n{remarks[i]}" for i, text in enumerate(steps))
    found = parts(TOP + heading + method)[2]
    assert len(found) == len(steps) and all(map(str.startswith, found, steps))


PIECES = [*{line for text in (*MARKDOWN, *PLAIN) for line in text.split("\n")}, "1.", "-", "#", ">", "```", "Title: A"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(sorted(PIECES)) | st.text(max_size=4), max_size=12), st.sampled_from(["a", "a.md"]))
def test_any_lines_give_steps_or_a_clear_message(lines, name):
    try:
        assert all(parts("\n".join(lines), name)[2])
    except UserError as error:
        assert str(error).startswith(name)


@pytest.mark.parametrize(
    "piece", ["a\n", "## a\n", "Tip\n1. a.\n", "Ingredients\n", "<a b=c ", "[a](", "a:\n- b\n", " "]
)
def test_a_long_text_takes_seconds_at_most(piece):
    started = time.process_time()
    with pytest.raises(UserError):
        parts(piece * (60_000 // len(piece)) + "x" * 6000, "a.md")
    assert time.process_time() - started < 10
