"""Every built-in name builds: from small repositories in its sources' layouts, and from real clones where given."""

import io
import json
import os
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from repositories import commit
from scipy.io import savemat

from lightning_gsir import Recipe, UserError, open_corpus
from lightning_gsir.datasets.public import captaincook, download, salads50, source
from lightning_gsir.datasets.public.catalog import DATA_SETS, data_set_folder
from lightning_gsir.registry import TASKS

NAMES = sorted(DATA_SETS.built_in)
FRAMES = "ValeriaMegale/aml-2025-mistake-detection"
YC2 = "densevid_eval/yc2_data"
NOT_COMPARED = {"SOURCE.txt", "LICENSE", "license.txt", "expected_scores.json", "yc2_duration_frame.csv"}


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def photo(width, height):
    return saved(lambda file: Image.new("RGB", (width, height), "red").save(file, "JPEG"))


def archive(name):
    def write(file):
        with zipfile.ZipFile(file, "w") as zipped:
            zipped.writestr(f"{name}/soup.list", "")
            zipped.writestr(f"__MACOSX/{name}/._soup.list", "")

    return saved(write)


def empty(folder, names):
    return {f"{folder}/{name}".lstrip("/"): "" for name in names.split()}


def salad_files():
    files = {}
    for split in range(1, 6):
        matrices = {"A": np.full((7, 4), float(split)), "Y": np.array([[0, 12, 7, 7, 0, 14, 17]]).T}
        for part, video in (("train", "02-1"), ("test", "01-1")):
            files[f"splits/50Salads/Split_{split}/{part}.txt"] = f"{video}\n"
            path = f"features/50Salads/SpatialCNN_mid/Split_{split}/rgb-{video}.avi.mat"
            files[path] = saved(lambda file, matrices=matrices: savemat(file, matrices))
    return files


def captaincook_repositories():
    sentences = {3: "Coat -Coat a cup with cooking spray", 1: "Pour-Pour 1 egg into the cup", 5: "Add-Add cheese"}
    times = {1: (5.004, 9.0), 5: (-1.0, -1.0), 3: (0.5, 4.0)}
    steps = [{"step_id": n, "start_time": a, "end_time": b, "description": sentences[n]} for n, (a, b) in times.items()]
    recording = {"activity_id": 1, "activity_name": "Egg Sandwich", "steps": steps}
    rows = [{key: step[key] for key in ("step_id", "start_time", "end_time")} for step in steps[::2]]
    vectors = {  # copies, since a pickle writes an object only once
        name: {"vectors": np.repeat(np.float16([[1], [3]]), 256, 1), "rows": [*map(dict, rows)], "label": 0, "count": 2}
        for name in ("1_10", "1_999")
    }
    frames = saved(lambda file: np.savez(file, features=np.arange(9.0)[:, None]))
    return {
        "CaptainCook4D/annotations": {
            "annotation_json/complete_step_annotations.json": dict.fromkeys(["1_10", "1_999", "12_6"], recording),
            "annotation_json/step_idx_description.json": sentences,
            "task_graphs/eggsandwich.json": {"steps": sentences, "edges": [[3, 1], [1, 5]]},
        },
        "CaptainCook4D/error_recognition": {
            "er_annotations/recordings_combined_splits.json": {"train": ["1_10"], "test": ["1_999"]}
        },
        "zeynepoztunc/aml-procedural-mistake-detection": {
            "extension_data/step_embeddings_gt.pkl": pickle.dumps(vectors, protocol=4)
        },
        FRAMES: {
            f"data/step3/features/{name}_360p_224.mp4_1s_1s.npz": frames
            for name in [*captaincook._tables()["with_frames"], "1_999"]
        },
    }


def youcook2_repositories():
    subsets = {"video_one_a": "training", "video_two_b": "training", "video_three": "validation"}
    steps = [{"id": i, "segment": [10 * i, 10 * i + 8], "sentence": text} for i, text in enumerate(["cut", "fry"])]
    japanese = [{"id": 0, "sentence": "切る "}, {"id": 2, "sentence": "炒める"}]
    framed = [
        {
            "video_id": f"{subset}/101/{name}",
            "image_path": [f"{name}/frame_00000.jpg", f"{name}/frame_00002.jpg"],
            "text": ["cut", "fry"],
        }
        for name, subset in (subsets | {"has_no_list": "training"}).items()
    ]
    database = {name: {"subset": subset, "duration": 99.0, "annotations": steps} for name, subset in subsets.items()}
    return {
        "jayleicn/recurrent-transformer": {f"{YC2}/yc2_annotations_trainval.json": {"database": database}}
        | empty(YC2, "yc2_val_anet_format.json yc2_duration_frame.csv")
        | {"LICENSE": ""},
        "misogil0116/svpc": {
            f"{YC2}/bosselut_yc2_train_anet_format.json": {name: {"ingredients": ["leek"]} for name in subsets}
        }
        | empty(YC2, "yc2_split_test_anet_format_para.json")
        | empty("ingredient_f1/eval_json", "full.json full._metric.json")
        | empty("sentence_level_eval/outputs", "mart.json vivt.json")
        | {"LICENSE": ""},
        "awkrail/jesg": empty("densevid_eval3/json_data/our_yc2_data_25", "results_val.json"),
        "zijian0312/YouCook2-Demo": {"youcook.json": {"data": framed}}
        | {f"YouCook2/{path}": photo(640, 320) for video in framed[:3] for path in video["image_path"]},
        "mrzarei5/TemporalCook": {"dataset/TemporalCook.json": {"q": {"recipe_type": 101, "category": "soup"}}},
        "nlab-mpg/YouCook2-JP": {
            "youcookii_translations_ja_train.json": {
                "database": {n: {"annotations": japanese} for n in list(subsets)[:2]}
            }
        },
        "MikeWangWZHL/VidIL": {
            "shared_datasets/Youcook2/value_ann/videoid_2_subtitle_yc2c.json": {
                f"{name}_{step}": lines for name in subsets for step, lines in enumerate([[" "], ["hot oil"]])
            }
        },
        "frankxu2004/cooking-procedural-extraction": {
            "youcook2/tolabel_azure.csv": '0,u?v=video_one_a,00:01:02.5,"then, fry",\n1,u?v=video_one_a,00:01:02,so,\n'
            "2,u?v=video_three,00:00:01,is a validation video,\n"
        },
        "RenShuhuai-Andy/TimeChat": {
            "metrics/dvc/example_gt_file.json": {
                "annotations": [{"image_id": "video_three.mp4", "asr_text": "<time_token_3> <time_token_99> hello "}]
            }
        },
    }


def small_repositories():
    states = ("bellpepper_w_0", "bellpepper_j_0", "bellpepper_w_3", "bellpepper_lc_3")
    return {
        "bityangke/AP_TCN": salad_files(),
        **captaincook_repositories(),
        **youcook2_repositories(),
        "chopnlearn/chopnlearn.github.io": {
            f"static/result_images/ground_truth_{s}.jpg": photo(512, 512) for s in states
        }
        | empty("", "LICENSE static/result_images/generated_bellpepper_b_0.jpg"),
        "kskshr/Visual-Recipe-Flow": empty("", "data/annotations.json LICENSE figure.png"),
        "yamakata/recipe_dataset": {f"{name}.zip": archive(name) for name in ("r-100", "r-200")},
        "interactive-cookbook/tagger-parser": empty("data/English/Parser", "train.conllu dev.conllu test.conllu"),
        "kskshr/wikiHow-FG-Corpus": empty(
            "", "data/Food-and-Entertaining/a data/Home-and-Garden/b data/Cars/c LICENSE"
        ),
        "yuzehh/MS-TCN-Baseline": empty("ms-tcn", "data/gtea/groundTruth/a data/gtea/splits/b data/gtea/mapping.txt")
        | empty("ms-tcn/results/gtea", "split_1/S1 split_2/S2"),
        "WenliangGuo/SCHEMA": empty(
            "dataset/crosstask/crosstask_release", "annotations/a.csv videos.csv tasks.txt a.pkl"
        ),
        "facebookresearch/ego4d-goalstep": empty("", "data/goalstep_valid.json LICENSE"),
        "epic-kitchens/epic-kitchens-100-annotations": empty(
            "", "EPIC_100_validation.csv EPIC_100_video_info.csv license.txt"
        ),
        "facebookresearch/VidOSC": empty("", "data_files/howtochange_eval.csv LICENSE"),
    }


@pytest.fixture(scope="module")
def small_mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    return folder, {name: commit(folder / name, files) for name, files in small_repositories().items()}


@pytest.fixture
def commits(small_mirror, monkeypatch):
    """The small repositories' commits, which stand in for the pinned ones."""
    folder, hashes = small_mirror[0], dict(small_mirror[1])
    monkeypatch.setenv("LIGHTNING_GSIR_MIRROR", str(folder))
    monkeypatch.setattr(
        download, "fetch", lambda one, to: source.fetch(replace(one, commit=hashes[one.repository]), to)
    )
    return hashes


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", NAMES)
def test_every_name_builds_and_gives_credit(commits, name):
    folder, data_set = data_set_folder(name), DATA_SETS[name]()
    assert data_set.authors and data_set.citation and data_set.megabytes and set(data_set.tasks) <= set(TASKS)
    assert data_set.credit() in (folder / "SOURCE.txt").read_text() and len(list(folder.iterdir())) > 1
    if (folder / "recipes.jsonl").exists():
        paths = [path for recipe in open_corpus(name).recipes for path in recipe.paths()]
        assert all(path.startswith(str(folder)) and Path(path).is_file() for path in paths)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("english_flow_graphs", "r-100/soup.list r-200/soup.list"),
        ("wikihow_flow_graphs", "Food-and-Entertaining/a Home-and-Garden/b LICENSE"),
        ("crosstask", "annotations/a.csv videos.csv tasks.txt"),
        ("youcook2", "youcookii_annotations_trainval.json yc2_val_anet_format.json yc2_duration_frame.csv LICENSE"),
        ("youcook2_predictions", "full.json full._metric.json mart.json vivt.json pdvc.json LICENSE"),
    ],
)
def test_published_files_keep_their_layout(commits, name, files):
    folder = data_set_folder(name)
    found = {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}
    assert found == {"SOURCE.txt", *files.split()}


def test_salads(commits):
    test, train = open_corpus("salads50_split4").recipes
    assert (test.split, train.split, test.ingredients) == ("test", "train", ["cucumber"])
    assert [(step.text.split()[0], step.start, step.end, step.needs) for step in test.steps] == [
        ("Peel", 0.334, 0.666, []),
        ("Cut", 0.667, 1.333, [0]),
        ("Place", 1.667, 2.0, [1]),
        ("Serve", 2.0, 2.333, [2]),
    ]
    assert (np.load(test.features.path) == 4).all() and test.features.encoder.endswith("split4")


@given(st.lists(st.integers(0, 17), max_size=60))
def test_a_salad_s_times_select_the_rows_of_their_label(labels):
    recipe = Recipe.parse({"id": "any", **salads50.annotations(labels)}, "any")
    found = [0] * len(labels)
    for step, change in zip(recipe.steps, recipe.changes, strict=True):
        label = next(number for number, action in salads50.ACTIONS.items() if action.text == step.text)
        for row in range(int(change.before * salads50.FPS), int(change.after * salads50.FPS) + 1):
            found[row] = label
    assert found == labels


def test_captaincook(commits):
    by_step, (by_frame,) = open_corpus("captaincook_steps").recipes, open_corpus("captaincook_frames").recipes
    assert [recipe.id for recipe in by_step] == ["1_10", "1_999"] and by_frame.steps == by_step[0].steps
    assert [(s.text, s.start, s.needs, [by_frame.ingredients[i] for i in s.ingredients]) for s in by_frame.steps] == [
        ("Coat a cup with cooking spray", 0.5, [], ["cooking spray"]),
        ("Pour 1 egg into the cup", 5.0, [0], ["egg"]),
    ]
    pour = by_frame.changes[1]
    assert (pour.action, pour.object, pour.destination, pour.object_from) == ("pour", "egg", "ramekin cup", 0)
    assert np.load(by_step[0].features.path)[:, 0].tolist() == [3, 1]
    assert np.load(by_frame.features.path)[:, 0].tolist() == [2, 6, 8]


def test_none_of_captaincook_s_113_recordings_is_skipped(commits, small_mirror):
    files = captaincook_repositories()[FRAMES]
    assert len(set(captaincook._tables()["with_frames"])) == 113
    del files["data/step3/features/17_3_360p_224.mp4_1s_1s.npz"]
    commits[FRAMES] = commit(small_mirror[0] / FRAMES, files)
    with pytest.raises(UserError, match="has no data/step3/features/17_3_"):
        open_corpus("captaincook_frames")


def test_chop_and_learn(commits):
    train, test = open_corpus("chop_and_learn").recipes
    assert [step.text for step in train.steps] == ["Cut the bell pepper into julienne strips."]
    assert test.split == "test" and test.changes[0].before.endswith("bellpepper_w_3.jpg")
    assert Image.open(test.changes[0].after).size == (256, 256)


def test_youcook2_s_photos_are_fetched_once_for_four_data_sets(commits):
    photos = open_corpus("youcook2_photos").recipes
    assert [(recipe.id[6:], recipe.split) for recipe in photos] == [
        ("one_a", "train"),
        ("three", "test"),
        ("two_b", "train"),
    ]
    assert (photos[0].title, photos[0].ingredients) == ("soup", ["leek"])
    assert Image.open(photos[0].steps[1].image).size == (448, 224)

    del commits["zijian0312/YouCook2-Demo"]
    japanese = open_corpus("youcook2_photos_ja").recipes
    assert [recipe.split for recipe in japanese] == ["test", "train"]
    assert [step.text for step in japanese[0].steps] == ["切る", "炒める"]
    first, second = open_corpus("youcook2_changes").recipes[0].changes
    assert (first.before, second.before, second.action, second.object_from) == (None, first.after, "fry", 0)
    recipe = open_corpus("youcook2_changes_ja").recipes[0]
    assert (recipe.language, recipe.changes[1].action, recipe.changes[1].object_from) == ("ja", "炒める", 0)


def test_youcook2_s_speech(commits):
    assert [(line.text, line.step) for line in open_corpus("youcook2_speech").recipes[0].speech] == [("hot oil", 1)]
    assert [[(s.text, s.start, s.end) for s in recipe.speech] for recipe in open_corpus("youcook2_timed").recipes] == [
        [("so", 62, 62.5), ("then, fry", 62.5, 64.5)],
        [("hello", 3.5, 99)],
    ]


def comparable(folder):
    """A corpus's records and the bytes of each file that they name; of other data, each file's bytes."""
    if not (folder / "recipes.jsonl").exists():
        files = (file for file in folder.rglob("*") if file.is_file())
        return {file.relative_to(folder): file.read_bytes() for file in files if file.name not in NOT_COMPARED}
    lines = (folder / "recipes.jsonl").read_text().replace("../youcook2_photos/", "").splitlines()
    paths = [path for recipe in open_corpus(folder).recipes for path in recipe.paths()]
    return [json.loads(line) for line in lines], [Path(path).read_bytes() for path in paths]


@pytest.mark.skipif("LIGHTNING_GSIR_TEST_MIRROR" not in os.environ, reason="no folder of the real repositories")
@pytest.mark.parametrize("name", NAMES)
def test_the_real_repositories_give_the_data_behind_our_results(real_data, monkeypatch, name):
    monkeypatch.setenv("LIGHTNING_GSIR_MIRROR", os.environ["LIGHTNING_GSIR_TEST_MIRROR"])
    if not (kept := next(real_data.glob(f"*/{name}"), None)):
        pytest.skip("there is no copy to compare with")
    assert comparable(data_set_folder(name)) == comparable(kept)
