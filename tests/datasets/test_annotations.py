import csv
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tiny import tiny_options

from lightning_gsir.datasets.convert import convert
from lightning_gsir.datasets.join.lengths import last_time
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.datasets.splits import split_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.files import write_json, write_text
from lightning_gsir.schema import Change
from lightning_gsir.video.frames import write_video
from lightning_gsir.video.rows import clip_rows

IDS = [f"-v_{number}" for number in range(10)]
FRAMES = ["background"] * 15 + ["cut_leek"] * 45 + ["fry"] * 30 + ["SIL"] * 15


def write_csv(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])


def ms_tcn(folder):
    write_text(folder / "mapping.txt", "0 background\n1 cut_leek\n2 fry\n3 SIL\n")
    for name in IDS:
        write_text(folder / "groundTruth" / f"{name}.txt", "\n".join(FRAMES) + "\n")
    for number, test in (1, IDS[:2]), (2, IDS[2:4]), (10, IDS[4:6]):
        train = [f"./data/groundTruth/{name}.txt" for name in IDS if name not in test]
        write_text(folder / "splits" / f"train.split{number}.bundle", "\n".join(["#bundle", *train]))
        write_text(folder / "splits" / f"test.split{number}.bundle", "".join(f"{name}.txt\n" for name in test))


def coin(folder):
    steps = [{"id": "2", "segment": [4, 6], "label": "fry"}, {"id": "1", "segment": [1, 4], "label": "cut leek"}]
    video = {"class": "MakeBBQLeek", "duration": 7, "start": 0.5, "end": 6.5, "annotation": steps}
    videos = {name: video | {"subset": "testing" if name in IDS[:2] else "training"} for name in IDS}
    write_json(folder / "COIN.json", {"database": videos})


def crosstask(folder):
    write_text(folder / "tasks_primary.txt", "7\nFry Leek\nhttp://a\n3\nwash,cut leek,fry\n\n8\nB\nhttp://b\n1\nx\n")
    write_text(folder / "videos_val.csv", "".join(f"7,{name},http://c\n" for name in IDS[:2]))
    for name in IDS:
        write_text(folder / "annotations" / f"7_{name}.csv", "3,4.00,6.00\n2,1.00,4.00\n")


def goalstep(folder):
    def segment(text, start, end, **more):
        return {"start_time": start, "end_time": end, "step_category": text.upper(), "step_description": text} | more

    steps = [segment("cut leek", 1, 4, segments=[segment("take a knife", 1, 2)]), segment("fry", 4, 6, segments=[])]
    for split, names in ("train", IDS[2:]), ("valid", IDS[:2]), ("trainval", IDS):
        videos = [{"video_uid": name, "goal_description": "Fries leek", "segments": steps} for name in names]
        write_json(folder / f"goalstep_{split}.json", {"split": split.removesuffix("id"), "videos": videos})
    write_json(folder / "goalstep_test.json", {"videos": [{"video_uid": "x", "step_segments": []}]})


def epic_kitchens(folder):
    header = "narration_id video_id start_timestamp stop_timestamp narration verb verb_class noun noun_class all_nouns"
    actions = [
        ["00:00:04.00", "00:00:06.00", "fry", "put-in", 1, "leek", 5, "['leek', 'pan:frying']"],
        ["00:00:01.00", "00:00:04.00", "cut leek", "cut", 7, "leek", 5, "['leek', 'knife']"],
    ]
    for split, names in ("train", IDS[2:]), ("validation", IDS[:2]):
        write_csv(folder / f"EPIC_100_{split}.csv", header, [["x", name, *row] for name in names for row in actions])
    write_csv(folder / "EPIC_100_test_timestamps.csv", " ".join(header.split()[:4]), [["x", "y", "0:01", "0:02"]])
    write_csv(folder / "EPIC_100_video_info.csv", "video_id duration fps", [[name, 7, 50] for name in IDS])


def howtochange(folder):
    header = "video_name video_id start_time duration initial_state transitioning_state end_state osc is_novel_osc"
    states = ["[[1, 1.2], [2, 3]]", "[[3, 4]]", "[[4, 6]]", "cutting_leek", "False"]
    rows = [[f"{name}_st50.0_dur7.0", name, 50.0, 7.0, *states] for name in IDS]
    write_csv(
        folder / "howtochange_eval.csv", header, [*rows, [*rows[0][:4], "[]", "[[6, 7]]", "[]", "frying_leek", True]]
    )
    write_csv(folder / "howtochange_unlabeled_train.csv", "video_id start_time duration osc", [["x", 1, 2, "a_b"]])


LAYOUTS = {  # each with its features' rate, and the config that trains on it
    ms_tcn: (15, "segmenter"),
    coin: (2, "mart"),
    crosstask: (1, "segmenter"),
    goalstep: (1.875, "segmenter"),
    epic_kitchens: (3, "gsir"),
    howtochange: (1, "gsir"),
}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


def save_features(folder, recipes, fps, transposed=False):
    folder.mkdir()
    for number, recipe in enumerate(recipes):
        rows = np.random.default_rng(number).random((round((recipe.duration or last_time(recipe)) * fps), 4))
        np.save(folder / f"{recipe.id}.npy", rows.T if transposed else rows)
    return folder


def timed(recipe):
    return [(step.text, step.label, step.start, step.end) for step in recipe.steps]


def ids(splits):
    return {split: [recipe.id for recipe in recipes] for split, recipes in splits.items()}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_model_trains_on_each_layout(lightning, tmp_path, folder, layout):
    layout(folder)
    fps, config = LAYOUTS[layout]
    features = save_features(tmp_path / "features", open_corpus(folder).recipes, fps, transposed=layout is ms_tcn)
    corpus = open_corpus(folder, features)
    assert (corpus.format, {recipe.features.fps for recipe in corpus.recipes}) == (layout.__name__, {fps})
    convert(corpus, tmp_path / "corpus")
    assert open_corpus(tmp_path / "corpus").recipes == corpus.recipes
    scores = lightning("fit", *tiny_options(config), "--data.path", folder, "--data.features", features, "--json").json
    assert {"test/segment_f1", "test/r1", "test/rouge_l"} & scores.keys()


@pytest.mark.parametrize(
    ("layout", "options", "labels"),
    [
        (ms_tcn, {}, ["cut_leek", "fry"]),
        (coin, {}, ["cut leek", "fry"]),
        (coin, {"classes_by_task": "true"}, ["MakeBBQLeek: cut leek", "MakeBBQLeek: fry"]),
        (crosstask, {}, ["cut leek", "fry"]),
        (crosstask, {"classes_by_task": True}, ["Fry Leek: cut leek", "Fry Leek: fry"]),
        (goalstep, {}, ["CUT LEEK", "FRY"]),
        (epic_kitchens, {}, ["7,5", "1,5"]),
        (epic_kitchens, {"classes": "verb"}, ["7", "1"]),
    ],
)
def test_steps_labels_and_splits(folder, layout, options, labels):
    layout(folder)
    corpus = open_corpus(folder, **options)
    assert {tuple(timed(r)) for r in corpus.recipes} == {(("cut leek", labels[0], 1, 4), ("fry", labels[1], 4, 6))}
    assert ids(split_corpus(corpus)) == {"train": IDS[2:], "val": [], "test": IDS[:2]}


@given(
    st.lists(st.tuples(st.sampled_from(["a", "b", "background"]), st.integers(1, 3000)), min_size=1, max_size=6),
    st.sampled_from([1, 3, 15, 29.97, 30, 30000 / 1001]),
)
def test_times_give_back_exactly_the_labelled_frames(tmp_path_factory, runs, fps):
    folder, labels = tmp_path_factory.mktemp("frames"), [label for label, count in runs for _ in range(count)]
    write_text(folder / "groundTruth" / "a.txt", "\r\n".join(labels))
    convert(open_corpus(folder, fps=fps), folder / "corpus")
    [recipe] = open_corpus(folder / "corpus").recipes
    frames = ["background"] * round(recipe.duration * fps)
    for step in recipe.steps:
        for frame in clip_rows(step.start, step.end, fps, len(frames)):
            frames[frame] = step.label
    assert frames == labels


def test_official_splits_are_folds_and_the_run_keeps_the_readers_options(lightning, folder):
    ms_tcn(folder)
    save_features(folder / "features", open_corpus(folder).recipes, 15, transposed=True)
    convert(open_corpus(folder), Path("corpus"))
    for corpus in map(open_corpus, (folder, "corpus")):
        assert [ids(split_corpus(corpus, fold))["test"] for fold in range(3)] == [IDS[:2], IDS[2:4], IDS[4:6]]
        with pytest.raises(UserError, match="the folds 0 to 2"):
            split_corpus(corpus, 3)
    options = ["--data.fold=2", "--data.reader_options.fps=30", "--data.reader_options.background=SIL"]
    found = lightning("inspect", folder, *options, "--json").json
    assert (found["folds"], found["classes"], found["splits"]["test"]["steps"]) == (3, 3, 6)

    lightning("fit", *tiny_options("segmenter"), "--data.path", folder, *options, "--run_dir=run")
    stored = yaml.safe_load(Path("run/config.yaml").read_text())["data"]["init_args"]
    assert (float(stored["reader_options"]["fps"]), stored["fps"]) == (30, 30)
    assert [recipe.id for recipe in open_corpus("run/predictions.jsonl").recipes] == IDS[4:6]
    assert "was trained on" in lightning("test", "--run_dir=run", "--data.fold=0", code=2).err


def test_a_wrong_rate_of_labels_is_seen_from_the_video(tmp_path, folder):
    write_text(folder / "groundTruth" / "a.txt", "cut\n" * 300)
    write_video(tmp_path / "videos" / "a.mp4", [Image.new("RGB", (16, 16))] * 10, fps=1)
    with pytest.raises(UserError, match=r"reader_options\.fps \(here it would be 30\)"):
        open_corpus(folder, videos=tmp_path / "videos")
    assert timed(open_corpus(folder, videos=tmp_path / "videos", fps=30).recipes[0]) == [("cut", "cut", 0, 10)]


def test_crosstask_draws_training_videos_and_doubts_a_high_rate(tmp_path, folder):
    crosstask(folder)
    first, second = (ids(split_corpus(open_corpus(folder, train_per_task=3, seed=seed))) for seed in (0, 1))
    assert (len(first["train"]), first["val"], len(first["test"])) == (3, IDS[:2], 5)
    assert first["train"] != second["train"]
    features = save_features(tmp_path / "features", open_corpus(folder).recipes, fps=2)
    with pytest.raises(UserError, match="far longer"):
        open_corpus(folder, features)
    assert open_corpus(folder, features, feature_fps=2).recipes[0].features.fps == 2


def test_goalstep_levels_and_a_lone_split(folder):
    goalstep(folder)
    assert [step.text for step in open_corpus(folder, level="substeps").recipes[0].steps] == ["take a knife"]
    assert len(open_corpus(folder, level="both").recipes[0].steps) == 3
    assert {recipe.split for recipe in open_corpus(folder / "goalstep_valid.json").recipes} == {None}


def test_a_table_that_was_saved_again_reads_the_same(folder):
    epic_kitchens(folder)
    clean, file = open_corpus(folder).recipes, folder / "EPIC_100_train.csv"
    with file.open(newline="") as published:
        header, *rows = csv.reader(published)
    with file.open("w", encoding="utf-8-sig", newline="") as saved:
        rows = [[f"{cell}.0" if cell.isdigit() else cell.replace("t l", "t\xa0l") for cell in row] for row in rows]
        csv.writer(saved, delimiter=";").writerows([[name.replace("_", " ").title() for name in header], [], *rows])
    assert open_corpus(folder).recipes == clean


def test_changes(tmp_path):
    epic_kitchens(tmp_path / "epic")
    assert open_corpus(tmp_path / "epic").recipes[0].changes == [
        Change(step=0, action="cut", object="leek", before=1, after=4),
        Change(step=1, action="put in", object="leek", destination="frying pan", before=4, after=6),
    ]
    howtochange(tmp_path / "clips")
    clip, whole = (open_corpus(tmp_path / "clips", whole_videos=each).recipes[0] for each in (False, True))
    assert clip.changes == [
        Change(step=0, action="cutting", object="leek", before=2.5, after=5),
        Change(step=1, action="frying", object="leek"),
    ]
    assert (clip.group, whole.id, whole.changes[0].after) == (IDS[0], IDS[0], 55)


@pytest.mark.parametrize(
    ("layout", "file", "old", "new", "message"),
    [
        (ms_tcn, "groundTruth/-v_0.txt", "fry\nSIL", "fyr\nSIL", "line 90: 'fyr' is not in mapping.txt.*'fry'"),
        (ms_tcn, "groundTruth/-v_0.txt", "fry\nSIL", "fry\n\nSIL", "line 91: no label"),
        (ms_tcn, "splits/test.split2.bundle", "-v_2", "-v_0", "'-v_0' is in the test bundle too"),
        (ms_tcn, "splits/test.split2.bundle", "-v_2", "gone", r"gone\.txt is missing.*skip_missing"),
        (coin, "COIN.json", '"subset"', '"subste"', "Did you mean 'subset'"),
        (crosstask, "annotations/7_-v_0.csv", "3,4", "4,4", "line 1: expected a step from 1 to 3"),
        (crosstask, "tasks_primary.txt", "wash,", "", "line 1: expected a task's id"),
        (goalstep, "goalstep_valid.json", '"end_time": 6', '"end_time": 3', "'-v_0': the step ends at 3 s"),
        (epic_kitchens, "EPIC_100_train.csv", "stop_timestamp", "stop", "no column is named 'stop_timestamp'"),
        (epic_kitchens, "EPIC_100_train.csv", "00:00:06.00", "soon", "line 2: cannot read 'soon'"),
        (epic_kitchens, "EPIC_100_train.csv", "-v_2", "-v_0", "'-v_0' is both in"),
        (howtochange, "howtochange_eval.csv", "[[4, 6]]", "[[4, 6]", "line 2, end_state: expected seconds"),
    ],
)
def test_mistakes(folder, layout, file, old, new, message):
    layout(folder)
    (folder / file).write_text((folder / file).read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        open_corpus(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"fsp": 3}, "Did you mean 'fps'"), ({"fps": 0}, "fps.*greater than 0"), ({"background": "sil"}, "'SIL'")],
)
def test_mistaken_options(folder, options, message):
    ms_tcn(folder)
    with pytest.raises(UserError, match=message):
        open_corpus(folder, **options)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("gtea", {"recipes": 28, "steps": 526, "folds": 4}),
        ("coin", {"recipes": 2014, "steps": 7741}),
        ("crosstask", {"recipes": 2750, "steps": 20919, "tasks": 18}),
        ("goalstep", {"recipes": 134, "steps": 3349, "substeps": 4347}),
        ("epic_kitchens", {"recipes": 138, "steps": 9668, "changes": 9668}),
        ("howtochange", {"recipes": 5391, "changes": 5423, "both": 2858, "after_only": 3744 - 2858}),
    ],
)
def test_published_files(lightning, real_data, name, counts):
    found = json.loads(lightning("inspect", real_data / "published" / name, "--json").out)
    assert counts.items() <= (found | found["change_pictures"]).items()
