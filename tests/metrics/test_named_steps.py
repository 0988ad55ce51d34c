"""The scores of action segmentation, against a count over frames and against MS-TCN's own figures."""

from functools import cache
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.step_classes import step_classes
from lightning_gsir.metrics.named_steps import Named, NamedVideo, named_step_scores
from lightning_gsir.schema import Recipe, Step

HEADING = "### Frame level recognition: ###\n"
PERFECT = dict.fromkeys(("accuracy", "edit", "f1_10", "f1_25", "f1_50"), 100)


def runs(frames):
    groups = ((name, set(own)) for name, own in groupby(range(len(frames)), key=frames.__getitem__))
    return [(name, own) for name, own in groups if name != "-"]


@cache
def distance(a, b):
    if not (a and b):
        return len(a + b)
    return min(distance(a[1:], b) + 1, distance(a, b[1:]) + 1, distance(a[1:], b[1:]) + (a[0] != b[0]))


def by_frames(videos):
    pairs, edits = [pair for video in videos for pair in zip(*video, strict=True)], []
    hits, steps = {10: 0, 25: 0, 50: 0}, 0
    for ours, theirs in (map(runs, video) for video in videos):
        names = ["".join(name for name, _ in side) for side in (ours, theirs)]
        edits.append(100 - 100 * distance(*names) / max(len(ours), len(theirs), 1))
        steps += len(ours) + len(theirs)
        overlaps = [[(a == b) * len(x & y) / len(x | y) for b, y in theirs] for a, x in ours if theirs]
        for least in hits:
            hits[least] += len({row.index(max(row)) for row in overlaps if max(row) >= least / 100})
    scores = {"accuracy": 100 * sum(a == b for a, b in pairs) / len(pairs), "edit": sum(edits) / len(edits)}
    return scores | {f"f1_{least}": 200 * count / max(steps, 1) for least, count in hits.items()}


stretches = st.lists(st.tuples(st.sampled_from("ab-"), st.sampled_from("abc-"), st.integers(1, 4)), min_size=1)


@given(st.lists(stretches, min_size=1, max_size=3), st.sampled_from([3, 15, 29.97]))
def test_times_give_what_frames_give(parts, fps):
    videos = [["".join(part[side] * part[2] for part in own) for side in (0, 1)] for own in parts]

    def steps(frames):
        return [Named(min(own) / fps, (max(own) + 1) / fps, name) for name, own in runs(frames)]

    timed = [NamedVideo(steps(ours), steps(theirs), len(ours) / fps) for ours, theirs in videos]
    assert named_step_scores(timed)[0] == pytest.approx(by_frames(videos))


def test_neighbours_of_one_class_join_and_the_later_of_overlapping_steps_counts():
    gold = [Named(0, 9, "boil"), Named(3, 5, "chop")]
    ours = [Named(0, 1.333, "boil"), Named(1.334, 3, "boil"), Named(3, 5, "chop"), Named(5, 12, "boil")]
    assert named_step_scores([NamedVideo(ours, gold, 9)])[0] == PERFECT


def test_texts_are_classes_if_nine_in_ten_recur_in_three_recipes():
    def recipes(count, rare):
        common = [Step(text="Stir.")] * 9
        return [
            Recipe(id=str(i), steps=common + [Step(text=f"Add {i}{j}.") for j in range(rare)]) for i in range(count)
        ]

    assert len(step_classes(recipes(3, rare=1))) == 4
    assert step_classes(recipes(3, rare=2)) == step_classes(recipes(2, rare=0)) == step_classes([]) == {}
    labelled = Recipe(id="a", steps=[Step(label="cut", text=text) for text in ("Chop.", "Cut.", "Cut.", None)])
    assert step_classes([labelled]) == {"cut": "Cut."}


@pytest.mark.parametrize(("name", "rate"), [("tea", 15), ("tea.txt", 2)])
def test_result_files_are_scored_at_their_references_rate(lightning, name, rate):
    steps = [Step(label="take_cup", start=10, end=20), Step(label="pour", start=20, end=40)]
    write_corpus([Recipe(id="tea", duration=40, steps=steps)], Path("gold"))
    Path("results").mkdir()
    Path("results", name).write_text(HEADING + "SIL " * 10 * rate + "take_cup " * 10 * rate + "pour " * 20 * rate)
    for given_as in ("results", f"results/{name}"):
        assert PERFECT.items() <= lightning("score", given_as, "--references=gold", "--json").json.items()
    Path("results", name).write_text(HEADING)
    assert "no labels follow" in lightning("score", "results", "--references=gold", code=2).err


def test_a_result_file_that_is_cut_short_is_refused(lightning):
    write_corpus([Recipe(id=n, duration=10, steps=[Step(label="pour", start=0, end=9)]) for n in "abc"], Path("gold"))
    Path("results").mkdir()
    for name, frames in {"a": 150, "b": 150, "c": 70}.items():
        Path("results", name).write_text(HEADING + "pour " * frames)
    assert "not as long as" in lightning("score", "results", "--references=gold", code=2).err


def test_ms_tcns_results_get_the_figures_of_its_script(lightning, real_data):
    results, gold = real_data / "published/gtea_predictions", real_data / "published/gtea"
    scores = lightning("score", results, "--references", gold, "--json").json
    assert [scores[name] for name in PERFECT] == pytest.approx([75.7739, 74.0827, 83.5088, 80, 64.5614], abs=1e-4)
