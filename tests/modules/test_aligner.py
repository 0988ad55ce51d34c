import json
import math
from itertools import combinations_with_replacement, pairwise, product
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir import Aligner, AlignmentData, open_corpus
from lightning_gsir.features.clues import Clues
from lightning_gsir.features.said import said_like
from lightning_gsir.modules.aligner.lattice import Potentials, log_total, place, probabilities
from lightning_gsir.modules.aligner.untrained import untrained_potentials
from lightning_gsir.schema import Utterance

SAID = {
    "Chop the onions.": "I am chopping two onions",
    "Boil the pasta.": "the pasta boils in salted water",
    "Whisk the eggs.": "now we whisk our eggs",
    "Grate the cheese.": "let me grate some cheese",
    "Fry the bacon.": "the bacon gets fried",
}
NEVER_SAID = "Tighten the bolts with a wrench."


def random_potentials(seed, steps, rows, scale=1.0):
    parts = scale * torch.randn(5, steps, rows, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    return Potentials(*parts[:4], parts[4, :, 0])


@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 4))
def test_the_lattice_sums_over_every_way(seed, steps, rows):
    p = random_potentials(seed, steps, rows)
    inside, first, key, last, left_out = (part.numpy() for part in p)
    total, within, missing = 0.0, np.zeros((steps, rows)), np.zeros(steps)
    for way in product([None, *combinations_with_replacement(range(rows), 3)], repeat=steps):
        if any(earlier[2] >= later[0] for earlier, later in pairwise(filter(None, way))):
            continue
        weight, taken = 1.0, np.zeros((steps, rows))
        for k, own in enumerate(way):
            if own:
                taken[k, own[0] : own[2] + 1] = 1
                weight *= math.exp(first[k, own[0]] + key[k, own[1]] + last[k, own[2]]) * (3 * steps / rows) ** 3
        gone = taken.sum(1) == 0
        weight *= math.exp((inside * taken).sum() * steps / rows + left_out @ gone)
        total, within, missing = total + weight, within + weight * taken, missing + weight * gone
    assert float(log_total(p)) == pytest.approx(math.log(total))
    for found, true in zip(probabilities(p), (within, missing), strict=True):
        np.testing.assert_allclose(found, true / total, atol=1e-9)


@given(st.integers(0, 999), st.integers(1, 8), st.integers(8, 40), st.sampled_from([0.0, 1.0, 50.0]))
def test_spans_come_in_order_without_overlap(seed, steps, rows, scale):
    placements = place(random_potentials(seed, steps, rows, scale))
    taken = [row for placement in placements for row in placement.rows or ()]
    assert taken == sorted(set(taken)) and set(taken) <= set(range(rows))
    assert all(0 <= p.confidence <= 1 and (p.rows or p.confidence > 0.5) for p in placements)


@pytest.mark.parametrize("rate", [4, 40])
def test_gaps_and_missing_steps_are_found_at_any_frame_rate(rate):
    shots = torch.tensor([3, 0, 0, 3, 2, 4]).repeat_interleave(rate)  # step 1 is in no shot; 3 and 4 show no step
    seen = torch.where(shots == torch.arange(3)[:, None], 4.0, -3.0)
    placements = place(untrained_potentials(Clues(3, len(shots), 6.0, seen=seen, pictures=torch.eye(5)[shots])))
    assert [p.rows for p in placements] == [range(rate, 3 * rate), None, range(4 * rate, 5 * rate)]


def test_words_are_found_where_they_are_said_in_any_form_and_script():
    speech = [Utterance(text="well then, chopping onions", start=0, end=3), Utterance(text="卵を割る", start=5, end=9)]
    said = said_like(["Chop the onion.", "卵を割ります", "!"], np.zeros((3, 2)), speech, np.zeros((2, 2)), 6, 1.0)
    np.testing.assert_allclose(said[1], [[1, 1, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1], [0] * 6], atol=1e-6)
    np.testing.assert_allclose(said[2, 0], [0, 0.5, 0.5, 0, 0, 0], atol=1e-6)


def narrated(number, split=None, shuffled=False):
    """Chat, then each step is named and its work goes on in silence. One more step is only in the text."""
    random, now, steps, speech = Random(number), 0, [], []
    for text in random.sample(list(SAID), 3):
        speech.append({"text": "my sister loves this music", "start": now, "end": (now := now + random.randint(4, 30))})
        speech.append({"text": SAID[text], "start": now, "end": now + 7})
        steps.append({"text": text, "start": now, "end": (now := now + 16)})
    steps.insert(1, {"text": NEVER_SAID})
    return {
        "id": str(number),
        "split": split,
        "duration": now + 9,
        "steps": steps[:: 1 - 2 * shuffled],
        "speech": speech,
    }


def write(records, name="recipes.jsonl"):
    Path(name).write_text("\n".join(map(json.dumps, records)))
    return name


def test_untrained_from_speech_with_no_training_recipes(lightning):
    data = write(narrated(number, "test") for number in range(3))
    fitted = lightning("fit", "--config=aligner", "--data.path", data, "--run_dir=run", "--json")
    scores = {key.removeprefix("test/"): value for key, value in fitted.json.items()}
    assert "stays untrained" in fitted.err
    assert scores["step_recall"] == scores["not_shown_recall"] == 100 and scores["equal_cuts/step_recall"] < 70
    predicted = open_corpus("run/predictions.jsonl").recipes
    assert [s.text for s in predicted[0].steps] == [s["text"] for s in narrated(0)["steps"]]
    assert [s.start for s in predicted[0].steps] == pytest.approx([s.get("start") for s in narrated(0)["steps"]], abs=1)
    assert predicted[0].steps[1].model_dump(exclude_defaults=True).keys() == {"text", "confidence"}
    scored = lightning("score", "run", "--references", data, "--json").json
    assert scored["mean_iou"] == scores["mean_iou"] and "cider" not in scored

    bare = [r | {"steps": [{"text": step["text"]} for step in r["steps"]]} for r in map(narrated, range(3))]
    lightning("predict", "--run_dir=run", "--data.path", write(bare, "bare.jsonl"), "--out=out")
    assert [r.steps for r in open_corpus("out/predictions.jsonl").recipes] == [r.steps for r in predicted]


def test_steps_in_any_order(lightning):
    data = AlignmentData(write([narrated(0, "test", shuffled=True)]))
    data.make_ready("test")
    [clues], true = data.collate(data.recipes("test"), training=False).clues, data.recipes("test")[0].steps
    for ordered, right in ((False, 3), (True, 1)):
        steps = Aligner(data.spec, ordered=ordered).align(clues)
        middles = [(s.start + s.end) / 2 if s.end else -1 for s in steps]
        assert sum(t.start <= middle <= t.end for t, middle in zip(true, middles, strict=True) if t.end) == right


def test_it_learns_from_features_that_no_encoder_can_compare_with_text(lightning, small_demo):
    options = ["fit", "--config=aligner", "--data.path", small_demo]
    assert "needs speech" in lightning(*options, "--model.learn=false", code=2).err
    metrics = lightning(*options, "--model.layers=1", "--trainer.max_epochs=5", "--run_dir=run", "--json").json
    assert metrics["test/mean_iou"] > metrics["test/equal_cuts/mean_iou"] + 15


def test_scores_by_hand(lightning):
    def recipe(name, *times):
        return {"id": name, "steps": [{"text": f"Step {n}."} | own for n, own in enumerate(times)]}

    def span(start, end):
        return {"start": start, "end": end}

    gold = [recipe("a", span(0, 10), span(10, 20), {}, span(30, 40), {}), recipe("b", span(0, 5))]
    ours = [recipe("a", span(5, 15), span(15, 35), {}, {}, span(40, 50))]
    scores = lightning("score", write(ours, "ours.jsonl"), "--references", write(gold), "--json").json
    assert (scores["step_recall"], scores["not_shown_recall"]) == (25, 50)
    assert scores["mean_iou"] == pytest.approx(100 * (5 / 15 + 5 / 25) / 4)


@pytest.mark.parametrize(
    ("step", "message"), [({"start": 1, "end": 2}, "`text` for steps[0]"), ({"text": "Cut.", "start": 1}, "or neither")]
)
def test_a_faulty_step_is_named(lightning, step, message):
    data = write([narrated(0, "test") | {"steps": [step]}])
    assert message in lightning("fit", "--config=aligner", "--data.path", data, code=2).err
