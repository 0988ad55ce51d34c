import pytest

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.captions import caption_scores, repetition
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.ingredients import ingredient_counts
from lightning_gsir.metrics.protocols import mart_words, unicode_words
from lightning_gsir.schema import Recipe, Step


def recipe(name, *texts, **fields):
    return Recipe(id=name, steps=[Step(text=text) for text in texts], **fields)


GOLD = [
    recipe("salad", "Cut the ripe tomatoes.", "Add salt and some oil.", ingredients=["tomato", "salt", "oil"]),
    recipe("egg", "Boil an egg for 7 minutes.", ingredients=["egg"]),
]


def test_protocols():
    assert mart_words("Add 50 µl.") == mart_words("add 500 µl") == ["add", "l"]
    assert unicode_words("Add 50µl, ½ crème; 1.5 ﾄﾏﾄを") == "add 50 μl 1⁄2 crème 1.5 ト マ ト を".split()
    assert unicode_words("cre\N{COMBINING GRAVE ACCENT}me नमक") == ["crème", "नमक"]
    with pytest.raises(UserError, match="Did you mean 'mart'"):
        caption_scores(GOLD, GOLD, "marts")


def test_the_references_themselves_are_perfect_in_any_order():
    result = caption_scores(GOLD[::-1], GOLD)
    perfect = dict.fromkeys(["bleu1", "bleu2", "bleu3", "bleu4", "meteor", "rouge_l", "ingredient_f1"], 100)
    assert result.scores == pytest.approx(perfect | {"cider": 1000, "repetition4": 0})
    assert (result.protocol, result.undefined, result.notes) == ("unicode", {}, [])


def test_a_missing_prediction_counts_as_an_empty_one():
    missing = caption_scores(GOLD[:1], GOLD, cider_only=True)
    assert missing == caption_scores([GOLD[0], recipe("egg", "")], GOLD, cider_only=True)
    assert missing.recipe_cider == {"salad": (pytest.approx(1000), 1), "egg": (0, 1)}
    assert missing.scores == pytest.approx({"cider": 500})


def test_nothing_predicted_at_all_scores_zero():
    scores = caption_scores([recipe("salad", "", "")], GOLD).scores
    assert scores == pytest.approx(dict.fromkeys(scores, 0), abs=1e-6)
    assert len(scores) == 9


def test_by_sentence_minds_which_step_says_what():
    moved = [recipe("salad", "Cut the ripe tomatoes. Add salt and some oil.", ""), GOLD[1]]
    assert caption_scores(moved, GOLD, cider_only=True).scores["cider"] == pytest.approx(1000)
    by_sentence = caption_scores(moved, GOLD, by_sentence=True, cider_only=True)
    (total, count), parts = by_sentence.recipe_cider["salad"], by_sentence.recipe_cider.values()
    assert total / count < 300 and count > 1
    assert sum(part for part, _ in parts) / sum(n for _, n in parts) == pytest.approx(by_sentence.scores["cider"])


def test_a_second_reference_counts_and_cider_of_one_recipe_is_undefined():
    gold = recipe("egg", "boil an egg", references=[[Step(text="simmer one yolk very gently")]])
    result = caption_scores([recipe("egg", "simmer one yolk very gently")], [gold])
    assert [result.scores[key] for key in ("bleu4", "meteor", "rouge_l")] == pytest.approx([100] * 3)
    assert "cider" not in result.scores
    assert "two recipes" in result.undefined["cider"]


def test_japanese_is_scored_by_character_and_never_silently_erased():
    gold = [recipe("a", "玉ねぎを切る", language="ja"), recipe("b", "塩をふる", language="ja")]
    result = caption_scores([recipe("a", "玉ねぎを焼く"), gold[1]], gold)
    assert result.scores["bleu1"] == pytest.approx(80)
    assert "English" in result.notes[0]
    erased = caption_scores(gold, gold, "mart")
    assert not erased.scores
    assert "no words" in erased.undefined["rouge_l"]


def test_a_paragraph_past_the_limit_leaves_the_quadratic_metrics_undefined(monkeypatch):
    monkeypatch.setattr(limits, "RECIPE_WORDS", 8)
    result = caption_scores(GOLD, GOLD)
    assert result.undefined.keys() == {"meteor", "rouge_l"}
    assert "'salad' has 9 words" in result.undefined["meteor"]


def test_repetition():
    assert repetition(["a b c d e".split(), "a b c d".split(), "b c d".split()]) == pytest.approx(1 / 3)
    assert repetition([["a", "b"], ["c", "d"], ["a", "b"], ["c", "d"]]) == 0


def test_ingredients_count_at_their_step_and_invented_ones_cost_precision():
    predicted = recipe("salad", "Cut a tomato and salt it.", "Boil the oil with eggs.")
    assert ingredient_counts([(predicted, GOLD[0]), (recipe("egg"), GOLD[1])]) == Counts(2, 4, 4)
