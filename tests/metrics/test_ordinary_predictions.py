"""Predictions and references as published systems write them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.metrics.captions import caption_scores
from lightning_gsir.metrics.dense import dense_scores
from lightning_gsir.metrics.f1 import Counts
from lightning_gsir.metrics.protocols import benchmark_protocol, default_protocol
from lightning_gsir.metrics.segments import recipe_segment_counts, segment_counts
from lightning_gsir.schema import Recipe, Step

TEXTS = {"a": ["peel the ripe pear", "slice it very thinly"], "b": ["warm some fresh milk", "pour over the oats"]}
TIMES = [[1, 8], [10, 20]]


def predictions(texts=TEXTS, times=TIMES, text_field="sentence"):
    steps = {name: zip(own, times, strict=True) for name, own in texts.items()}
    return {"results": {name: [{text_field: s, "timestamp": t} for s, t in own] for name, own in steps.items()}}


def references(texts=TEXTS, times=TIMES):
    return {name: {"duration": 20, "timestamps": times, "sentences": own} for name, own in texts.items()}


def recipe(*steps, name="a", **fields):
    return Recipe(id=name, steps=[Step(text=text, start=start, end=end) for text, start, end in steps], **fields)


@pytest.fixture
def score(lightning):
    def run(*files, options=(), code=0):
        names = [f"{number}.json" for number in range(len(files))]
        for name, value in zip(names, files, strict=True):
            Path(name).write_text(json.dumps(value))
        outcome = lightning("score", names[0], "--references", *names[1:], "--json", *options, code=code)
        return outcome.err if code else outcome.json

    return run


@pytest.mark.parametrize("options", [[], ["--by_sentence"]])
def test_steps_are_put_in_order_of_time(score, options):
    backwards = {name: own[::-1] for name, own in TEXTS.items()}
    assert score(predictions(backwards, TIMES[::-1]), references(), options=options)["cider"] == pytest.approx(1000)
    assert score(predictions(), references(backwards, TIMES[::-1]), options=options)["cider"] == pytest.approx(1000)


STEPS = [("peel the ripe pear", 0, 4), ("add salt to taste", 0, 9), ("warm some fresh milk", 9, 12), ("eat", 13, 14)]


@given(st.permutations(STEPS), st.permutations(STEPS), st.booleans())
def test_the_order_in_either_file_costs_nothing(ours, theirs, by_sentence):
    other = recipe(("boil an egg gently", 0, 1), name="b")
    shuffled = caption_scores([recipe(*ours), other], [recipe(*theirs), other], None, by_sentence, cider_only=True)
    gold = [recipe(*STEPS), other]
    assert shuffled.scores == pytest.approx(caption_scores(gold, gold, None, by_sentence, cider_only=True).scores)


def test_a_missed_step_does_not_shift_the_others():
    gold = recipe(*STEPS[:3], ingredients=["pear", "salt", "milk"])
    result = caption_scores([recipe(*STEPS[1:3])], [gold], by_sentence=True)
    assert (result.scores["rouge_l"], result.scores["ingredient_f1"]) == pytest.approx((200 / 3, 80))
    assert not result.notes


SCRIPTS = {
    "chinese": ["把梨削皮切片", "牛奶加热以后", "倒在燕麦上面", "再撒一点白糖"],
    "greek": ["κόψτε το ώριμο αχλάδι", "ζεστάνετε λίγο φρέσκο γάλα", "ρίξτε πάνω στη βρώμη", "βάλτε μια κουταλιά μέλι"],
    "korean": ["배를 아주 얇게 썬다", "우유를 약한 불에 데운다", "귀리 위에 천천히 붓는다", "꿀을 한 숟가락 넣는다"],
    "german": ["die Birne dünn schälen", "Milch kurz süß erwärmen", "über den Hafer gießen", "mit Nüssen gut rühren"],
}


@pytest.mark.parametrize("texts", SCRIPTS.values(), ids=SCRIPTS)
def test_equal_text_is_equal_and_other_text_is_not_in_any_script(score, texts):
    gold = {"a": texts[:2], "b": texts[2:]}
    same = score(predictions(gold), references(gold))
    assert same["protocol"] == "unicode"
    assert [same[key] for key in ("meteor", "soda_c", "dense_meteor")] == pytest.approx([100] * 3)
    unrelated = score(predictions({"a": texts[2:], "b": texts[:2]}), references(gold))
    assert unrelated["meteor"] == unrelated["dense_meteor"] == 0


def test_the_papers_protocol_is_the_default_only_where_it_can_read():
    english = [recipe(("fry the onion in a pan " * 40 + "and sauté", 0, 1), protocol="mart")] * 20
    chinese = recipe(("切洋葱", 0, 1), protocol="mart")
    assert benchmark_protocol(english) == default_protocol(english) == "mart"
    assert default_protocol([*english, chinese]) == default_protocol([*english, recipe()]) == "unicode"
    assert dense_scores([chinese], [chinese], "mart") == {}


@pytest.mark.parametrize("options", [[], ["--by_sentence"]])
def test_two_references_count_alike_in_either_order(score, options):
    other = references({name: ["stir", "serve"] for name in TEXTS}, [[0, 2], [18, 20]])
    one, two = (
        score(predictions(), *files, options=options) for files in [(references(), other), (other, references())]
    )
    assert one == two and (one["segment_f1"], one["rouge_l"]) == (100, 100)


annotations = st.lists(st.tuples(st.integers(0, 5), st.integers(1, 4)), max_size=3).map(
    lambda spans: [Step(start=start, end=start + length) for start, length in spans]
)


@given(annotations, st.lists(annotations, min_size=2, max_size=3))
def test_segment_counts_do_not_depend_on_the_order_of_references(ours, theirs):
    golds = [Recipe(id="a", steps=first, references=rest) for first, *rest in (theirs, theirs[::-1])]
    one, two = (recipe_segment_counts(Recipe(id="a", steps=ours), gold) for gold in golds)
    assert one == two


def test_a_backwards_step_overlaps_nothing_and_is_counted(score):
    scores = score(predictions(times=[[1, 8], [20, 10]]), references())
    assert [scores[key] for key in ("cider", "segment_f1", "soda_c")] == pytest.approx([1000, 50, 50])
    assert scores["notes"] == ["Predicted steps that end before they start, and so overlap nothing: 2, in a, b."]
    assert segment_counts([(5, 3)], [(5, 5)]) == Counts(0, 1, 1)
    assert score(predictions(), references(times=[[1, 8], [20, 10]]))["segment_f1"] == 50


def test_times_outside_the_video_are_scored_as_they_are(score):
    scores = score(predictions(times=[[-2, 8], [10, 22.5]]), references())
    assert scores["soda_c"] == pytest.approx(100 * (7 / 10 + 10 / 12.5) / 2)
    assert "outside their video, and are scored as they are: 4" in scores["notes"][0]
    assert score(predictions(), references(times=[[-0.1, 8], [10, 20]]))["segment_f1"] == 100


STEPS_OF = {name: list(zip(own, TIMES, strict=True)) for name, own in TEXTS.items()}
TIMED_FORMS = {
    "caption": predictions(text_field="Caption"),
    "segment": {k: [{"text": s, "segment": t} for s, t in own] for k, own in STEPS_OF.items()},
    "start and end": {k: [{"caption": s, "start": a, "end": b} for s, (a, b) in own] for k, own in STEPS_OF.items()},
    "one list": [{"video_id": k, "caption": s, "timestamp": t} for k, own in STEPS_OF.items() for s, t in own],
    "captions": {"results": {name: {"captions": own, "timestamps": TIMES} for name, own in TEXTS.items()}},
    "official": {
        "database": {k: {"annotations": [{"caption": s, "segment": t} for s, t in v]} for k, v in STEPS_OF.items()}
    },
}


@pytest.mark.parametrize("form", TIMED_FORMS.values(), ids=TIMED_FORMS)
def test_other_names_of_the_fields(score, form):
    for scores in score(form, references()), score(predictions(), form):
        assert (scores["cider"], scores["segment_f1"]) == pytest.approx((1000, 100))


def test_a_list_of_texts_is_several_references_or_a_predictions_steps(score):
    paragraphs = {name: ["Do something. Then rest.", ". ".join(own)] for name, own in TEXTS.items()}
    coco = {"annotations": [{"image_id": k, "caption": text} for k, own in paragraphs.items() for text in own]}
    for ours in {name: own[1:] for name, own in paragraphs.items()}, TEXTS:
        assert score(ours, paragraphs)["rouge_l"] == score(ours, coco)["rouge_l"] == 100
    assert score(TEXTS, references(), options=["--by_sentence"])["rouge_l"] == 100
    assert "may be its steps or several descriptions" in score(TEXTS, TEXTS, code=2)


def test_the_case_files(real_data, lightning):
    if not (cases := real_data.parent / "cases" / "scores").is_dir():
        pytest.skip("the case files are not here")

    def scores(case, *options, files=("ref.json",)):
        references = [cases / case / name for name in files]
        return lightning("score", cases / case / "pred.json", "--references", *references, "--json", *options).json

    assert scores("out_of_order", "--by_sentence")["cider"] == pytest.approx(1000)
    assert scores("chinese")["soda_c"] == pytest.approx(100)
    both = ["ref1.json", "ref2.json"]
    assert scores("two_references", files=both) == scores("two_references", files=both[::-1])
    assert (backwards := scores("backwards_step"))["segment_f1"] == 75 and len(backwards["notes"]) == 1
    assert 0 < scores("lists_of_captions")["bleu4"] < 100
