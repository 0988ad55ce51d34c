"""The step finders that tell each step's class."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import tiny_options

from lightning_gsir import compare, open_corpus
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.features.speech_cues import CUE_WIDTH, WAVES, speech_cues
from lightning_gsir.modules.segmenter.convolution import RowConvolution
from lightning_gsir.modules.segmenter.named_spans import best_named_spans
from lightning_gsir.schema import Features, Recipe, Step, Utterance

QUICK = {
    "segmenter": ["--model.width=16", "--model.layers=2", "--model.noise=0.3"],
    "ms_tcn": ["--model.width=16", "--model.layers=3", "--model.stages=2", "--model.dropout=0.1"],
}


def write_kitchen(folder, looks, text="Do {name}."):
    """Every video has each step once, in this order. Steps with one look differ only by their place."""
    random, recipes = np.random.default_rng(0), []
    Path(folder).mkdir()
    for index, split in enumerate(["train"] * 10 + ["val"] * 2 + ["test"] * 2):
        rows, steps = [0, 0], []
        for name, look in looks.items():
            start, end = len(rows), len(rows) + int(random.integers(6, 11))
            steps.append(Step(text=text.format(name=name, index=index), start=start, end=end))
            rows += [look] * (end - start) + [0, 0]
        np.save(
            path := Path(folder, f"{index}.npy").resolve(), np.eye(8)[rows] + random.normal(0, 0.05, (len(rows), 8))
        )
        recipes.append(Recipe(id=str(index), split=split, steps=steps, features=Features(path=str(path), fps=1)))
    write_corpus(recipes, Path(folder))
    return folder


@pytest.mark.parametrize(("config", "last_look"), [("segmenter", 1), ("ms_tcn", 3)])
def test_steps_are_named_and_the_names_are_no_reference(lightning, config, last_look):
    kitchen = write_kitchen("kitchen", {"salt": 1, "stir": 2, "pepper": last_look})
    options = ["--model.learning_rate=0.01", "--data.batch_size=1", "--trainer.max_epochs=10", *QUICK[config]]
    scores = lightning("fit", "--config", config, "--data.path", kitchen, "--run_dir=run", *options, "--json").json
    assert scores["test/f1_50"] == scores["test/edit"] == 100 and scores["test/accuracy"] > 80
    for found in open_corpus("run/predictions.jsonl").recipes:
        assert [step.text for step in found.steps] == ["Do salt.", "Do stir.", "Do pepper."]
    again = lightning("score", "run", "--references", kitchen, "--json").json
    assert all(again[name] == scores[f"test/{name}"] for name in ("accuracy", "edit", "f1_10", "f1_50"))

    lightning("fit", *tiny_options("procedure"), "--data.path", kitchen, "--run_dir=writer")
    for run in ("run", "writer"):
        outcome = lightning("predict", "--run_dir", run, "--data.path=run/predictions.jsonl", f"--out={run}2", "--json")
        assert "no reference" in outcome.err and not {"cider", "f1_50"} & {key.split("/")[-1] for key in outcome.json}
    assert not any(s.label or s.source for r in open_corpus("writer2/predictions.jsonl").recipes for s in r.steps)


@pytest.mark.parametrize("config", QUICK)
def test_a_run_starts_another_with_other_classes_or_none(lightning, config):
    def fit(name, *options):
        return lightning("fit", *tiny_options(config), "--data.path", name, f"--run_dir={name}-run", *options, "--json")

    fit(write_kitchen("first", {"salt": 1, "stir": 2}))
    assert "test/f1_50" in fit(write_kitchen("other", {"boil": 3, "stir": 2}), "--init_from=first-run").json
    prose = write_kitchen("prose", {"boil": 3, "stir": 4}, text="Do {name} {index} times.")
    assert "test/f1_50" not in fit(prose, "--init_from=first-run").json
    assert not any(step.text for r in open_corpus("prose-run/predictions.jsonl").recipes for step in r.steps)


def test_a_difference_is_in_the_main_score_of_the_row_that_it_is_from(lightning):
    kitchen = write_kitchen("kitchen", {"salt": 1, "stir": 2})
    configs = "change_points", "ms_tcn", "segmenter"
    for config in configs:
        lightning("fit", *tiny_options(config), "--data.path", kitchen, "--run_dir", config)
    for against, score in (("change_points", "segment_f1"), ("ms_tcn", "f1_50")):
        rows = compare([against, "segmenter"], f"against-{against}", examples=1).rows
        theirs, ours = (row for row in rows if not row.control)
        assert ours.difference[0] == pytest.approx(ours.mean[score] - theirs.mean[score], abs=0.01)


@pytest.mark.parametrize("rows", [1, 4, 11])
def test_the_row_convolution_is_torchs(rows):
    layer, timeline = RowConvolution(3, reach=4), torch.randn(rows, 3)
    torch.testing.assert_close(layer(timeline), torch.nn.Conv1d.forward(layer, timeline.T).T)


def labellings(first, rows, longest, classes):
    yield []
    for start, length, own in product(range(first, rows), range(1, longest + 1), range(classes)):
        if start + length <= rows:
            yield from (
                [(start, start + length, own), *rest] for rest in labellings(start + length, rows, longest, classes)
            )


@given(st.integers(1, 5), st.integers(1, 3), st.integers(1, 2), st.integers(0, 10_000))
def test_the_search_is_exact_where_only_the_last_class_counts(rows, longest, classes, seed):
    random = np.random.default_rng(seed)
    gains, order = random.normal(size=(rows + 1, longest, classes)), random.normal(size=(classes + 1, classes))

    def total(spans):
        lasts = [-1, *(own for _, _, own in spans)]
        return sum(gains[e, e - s - 1, own] + order[last, own] for (s, e, own), last in zip(spans, lasts, strict=False))

    found = best_named_spans(rows, gains.__getitem__, lambda last, done: order[last])
    every = list(labellings(0, rows, longest, classes))
    assert found in every and total(found) == pytest.approx(max(map(total, every)), abs=1e-5)


def test_the_search_knows_what_is_done():
    looks = np.array([[[0, 0, 0]], [[3, 0, 0]], [[0, 3, 0]], [[3, 0, 2]]])
    found = best_named_spans(3, looks.__getitem__, lambda last, done: np.array([-9 * (c in done) for c in range(3)]))
    assert [own for _, _, own in found] == [0, 1, 2]


def cues_of(recipe, seconds):
    texts = [line.text for line in recipe.speech]
    return speech_cues(recipe, seconds, recipe.speech, np.eye(8)[[*map(texts.index, texts)]])


def test_cues_rise_where_the_cook_instructs():
    lines = [("Hi guys, welcome back.", 0, 5), ("Now chop the onions.", 20, 24), ("Too late.", 90, 95)]
    recipe = Recipe(id="a", speech=[Utterance(text=text, start=start, end=end) for text, start, end in lines])
    cues = cues_of(recipe, 40)
    assert cues.shape == (40, CUE_WIDTH) and cues[:, 0].nonzero()[0].tolist() == [20, 21, 22, 23]
    assert all(19 <= cues[:, column].argmax() <= 24 for column in range(4, 9))
    assert not cues_of(recipe.model_copy(update={"language": "ja"}), 40)[:, :10].any()
    assert not cues_of(Recipe(id="silent"), 0.2)[:, :-WAVES].any()


def test_cues_tell_what_is_new_and_what_comes_again():
    texts = ["onions", "garlic", "butter", "pepper", "onions"]
    speech = [Utterance(text=text, start=20 * i, end=20 * i + 2) for i, text in enumerate(texts)]
    cues = cues_of(Recipe(id="a", speech=speech), 100)[1::20, -WAVES - 7 : -WAVES] > 0
    first_said, last_said, _, long_before, just_before, just_after, long_after = cues.T.tolist()
    assert first_said == last_said[::-1] == [True, True, True, True, False]
    assert long_before == long_after[::-1] == [False, False, False, False, True] and not any(just_before + just_after)
