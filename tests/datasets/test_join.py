import json
import pickle
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from toy import tiny_fit, toy_records, write_toy

from lightning_gsir import GsirData
from lightning_gsir.datasets.convert import convert
from lightning_gsir.datasets.matrices.matrix import Matrix, identity_of
from lightning_gsir.datasets.open import open_corpus, open_with_options
from lightning_gsir.datasets.splits import content_digest, marks, split_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.files import cache_folder, write_json_lines
from lightning_gsir.video.frames import write_video


def save_each(path, matrices, suffix=".npy", save=np.save):
    for name, matrix in matrices.items():
        (path / "deep" / "er").mkdir(parents=True, exist_ok=True)
        save(path / "deep" / "er" / f"{name}{suffix}", matrix)


def save_hdf5(path, matrices, name="{}", **storage):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["labels"] = [1, 2]
        for key, matrix in matrices.items():
            file.create_dataset(name.format(key), data=matrix, **storage)


def tensors(matrices):
    return {name: torch.tensor(matrix, requires_grad=True) for name, matrix in matrices.items()}


WRITERS = {
    "folder": save_each,
    "tensors": lambda path, all: save_each(path, tensors(all), ".pth.tar", lambda file, each: torch.save(each, file)),
    "archives": lambda path, all: save_each(path, all, ".npz", lambda file, each: np.savez(file, feats=each)),
    "plain.h5": save_hdf5,
    "groups.hdf5": lambda path, all: save_hdf5(path, all, "v_{}/c3d_features", compression="gzip"),
    "plain.npz": lambda path, all: np.savez(path, **all),
    "packed.npz": lambda path, all: np.savez_compressed(path, **{f"{name}.mp4": all[name] for name in all}),
    "tensors.pt": lambda path, all: torch.save({"features": tensors(all), "version": 1}, path),
    "arrays.pth": lambda path, all: torch.save(all, path, _use_new_zipfile_serialization=False),
}


def random_matrices(rows=(20, 31, 44), width=3):
    random = np.random.default_rng(0)
    return {f"id.{number}": random.random((count, width), np.float32) for number, count in enumerate(rows)}


def annotated(folder, seconds=(10, 15.4, 22), **fields):
    steps = [{"text": "cut", "start": 1, "end": 9}]
    records = [{"id": f"id.{number}", "duration": each, "steps": steps} | fields for number, each in enumerate(seconds)]
    write_json_lines(folder / "corpus" / "recipes.jsonl", records)
    return folder / "corpus"


def timelines(corpus):
    store = pickle.loads(pickle.dumps(FeatureStore(corpus.recipes, None)))
    store.prepare(timelines=corpus.recipes)
    return {recipe.id: store.timeline(recipe)[0].tolist() for recipe in corpus.recipes}


def film(path, seconds):
    write_video(path, [Image.new("RGB", (16, 16), (len(str(path)) % 256, 0, 0))] * seconds, fps=1)
    return str(path)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_file_gives_the_same_rows_also_after_convert(tmp_path, name, transposed):
    matrices = random_matrices(width=70)
    WRITERS[name](tmp_path / name, {key: matrix.T.copy() if transposed else matrix for key, matrix in matrices.items()})
    corpus = open_corpus(annotated(tmp_path), tmp_path / name, feature_layout="width_time" if transposed else None)
    assert {recipe.features.fps for recipe in corpus.recipes} == {2}
    assert timelines(corpus) == {key: matrix.tolist() for key, matrix in matrices.items()}
    assert len({mark for recipe in corpus.recipes for mark in marks(recipe)}) == 3
    convert(corpus, tmp_path / "out")
    assert open_corpus(tmp_path / "out").recipes == corpus.recipes


@given(st.integers(1, 40), st.integers(1, 9), st.sampled_from(["<f2", "<f4", ">f4", "<f8"]), st.sampled_from("CF"))
def test_a_matrix_in_a_file_is_known_as_its_npy_file(tmp_path_factory, rows, width, dtype, order):
    folder, matrix = tmp_path_factory.mktemp("same"), np.arange(rows * width).reshape(rows, width).astype(dtype, order)
    np.save(folder / "a.npy", matrix)
    np.savez(folder / "all.npz", other=matrix + 1, a=matrix)
    assert np.array_equal(Matrix.at(f"{folder}/all.npz/a").array(), matrix)
    with patch("lightning_gsir.identity._wait_for_next_date"):
        own, packed, other = (identity_of(f"{folder}/{name}", True) for name in ("a.npy", "all.npz/a", "all.npz/other"))
    assert own == packed != other


def test_a_large_matrix_is_sampled_as_its_npy_file_is(tmp_path):
    np.save(tmp_path / "a.npy", matrix := np.arange(2_200_000, dtype="f4").reshape(-1, 100))
    save_hdf5(tmp_path / "all.h5", {"a": matrix})
    sampled, whole = ({identity_of(f"{tmp_path}/{name}", w) for name in ("a.npy", "all.h5/a")} for w in (False, True))
    assert len(sampled) == len(whole) == 1 and sampled != whole


def test_recipes_that_share_a_file_are_told_apart_and_a_copied_matrix_is_caught(tmp_path):
    save_hdf5(file := tmp_path / "all.h5", matrices := random_matrices([20] * 10))
    corpus = open_corpus(annotated(tmp_path, [10] * 10), file)
    assert [len(recipes) for recipes in split_corpus(corpus).values()] == [8, 1, 1]
    before = [content_digest([recipe]) for recipe in corpus.recipes]
    timelines(corpus)

    save_hdf5(file, matrices | {"id.9": matrices["id.0"]})
    assert [content_digest([recipe]) == old for recipe, old in zip(corpus.recipes, before, strict=True)].count(
        False
    ) == 1
    for recipe in corpus.recipes:
        recipe.split = "test" if recipe.id == "id.9" else "train"
    with pytest.raises(UserError, match=r"all\.h5/id\.0 is used by 'id\.0' in train and, as its copy"):
        split_corpus(corpus)

    save_hdf5(file, matrices | {"id.3": matrices["id.3"] * np.inf})
    with pytest.raises(UserError, match=r"all\.h5/id\.3, row 0: a feature is NaN or infinite"):
        timelines(corpus)


def test_a_run_goes_on_with_its_features_packed_and_keeps_its_options(lightning, tmp_path):
    toy, records = write_toy(tmp_path / "toy"), toy_records()
    save_hdf5("all.h5", {record["id"]: np.load(toy / record["features"]["path"]) for record in records})
    assert content_digest(open_corpus(toy, "all.h5").recipes) == content_digest(open_corpus(toy).recipes)
    lightning(*tiny_fit(toy, "run", "--data.features=all.h5", "--data.feature_fps=1", epochs=1))
    scores = json.loads(Path("run/metrics.json").read_text())
    assert lightning("test", "--run_dir=run", "--json").json["test/r1"] == scores["test/r1"]
    assert "trained on" in lightning("test", "--run_dir=run", "--data.path", swapped_splits(toy), code=2).err

    options = GsirData(toy, features="all.h5", feature_fps=1).config()["init_args"]
    assert open_with_options(options).recipes == open_corpus(toy, "all.h5").recipes
    Path("all.h5").unlink()
    assert open_with_options(options, without_lost=True).recipes == open_corpus(toy).recipes


def swapped_splits(toy):
    records = [record | {"split": "test" if record["split"] == "train" else "train"} for record in toy_records()]
    write_json_lines(toy / "swapped.jsonl", records)
    return toy / "swapped.jsonl"


def test_forked_workers_read_one_compressed_file(tmp_path):
    np.savez_compressed(tmp_path / "all.npz", **(matrices := random_matrices([2000] * 12, 20)))
    corpus = open_corpus(annotated(tmp_path, [1000] * 12), tmp_path / "all.npz")
    (store := FeatureStore(corpus.recipes, None)).prepare(timelines=corpus.recipes)
    loader = torch.utils.data.DataLoader(
        corpus.recipes, None, num_workers=2, collate_fn=store.timeline, multiprocessing_context="fork"
    )
    assert all(np.array_equal(rows, matrix) for (rows, _), matrix in zip(loader, matrices.values(), strict=True))


def test_inspect_needs_no_torch_for_hdf5(tmp_path):
    save_hdf5(tmp_path / "all.h5", random_matrices())
    script = (
        "import sys; from lightning_gsir.cli.main import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    arguments = ["inspect", annotated(tmp_path), "--data.features", tmp_path / "all.h5", "--json"]
    found = json.loads(
        subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, check=True).stdout
    )
    assert (found["encoders"], found["missing_files"]) == ({"unnamed": 3}, [])


def test_convert_copies_a_shared_file_out_of_the_cache(tmp_path):
    folder = annotated(cache_folder() / "shared-file")
    save_hdf5(folder / "all.h5", random_matrices())
    convert(corpus := open_corpus(folder, folder / "all.h5"), tmp_path / "out")
    expected = timelines(corpus)
    (folder / "all.h5").unlink()
    assert timelines(open_corpus(tmp_path / "out")) == expected


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ((20, 31, 88), {}, r"id\.2: 88 rows at 2 a second are 44 s, and do not fit the length.*lasts 22 s"),
        ((20, 31, 44), {"feature_fps": 1}, r"--data\.feature_fps \(here it would be 2\)"),
        ((100, 100, 100), {}, "do not fit their videos' lengths at any one rate"),
        ((20, 31, 44), {"feature_layout": "width_time"}, "--data.feature_layout time_width"),
        ((20, 31, 44), {"feature_layout": "widthtime"}, "Did you mean 'width_time'"),
        ((20, 31, 44), {"feature_fps": 0}, "data.feature_fps.*greater than 0"),
        ((20, 31), {}, r"the matrix 'id\.2' is missing.*skip_missing"),
    ],
)
def test_features_that_do_not_fit_are_refused_with_the_cause(tmp_path, rows, options, message):
    save_hdf5(tmp_path / "all.h5", random_matrices(rows))
    with pytest.raises(UserError, match=message):
        open_corpus(annotated(tmp_path), tmp_path / "all.h5", **options)


def test_gaps_are_listed_but_a_wrong_source_is_no_gap(tmp_path):
    save_each(tmp_path / "some", random_matrices((20, 31, 44, 9)))
    corpus = open_corpus(annotated(tmp_path, (10, 15.4, 22, 30, 5)), tmp_path / "some", skip_missing=True)
    assert (len(corpus.recipes), sorted(corpus.skipped)) == (3, ["id.3", "id.4"])
    save_each(tmp_path / "others", {"soup": np.ones((2, 2))})
    with pytest.raises(UserError, match=r"such as 'id\.0'\. It holds deep/er/soup"):
        open_corpus(tmp_path / "corpus", tmp_path / "others", skip_missing=True)
    with pytest.raises(UserError, match=r"Name --data\.features"):
        open_corpus(tmp_path / "corpus", feature_fps=2)


def test_a_rate_is_asked_for_where_nothing_shows_it(tmp_path):
    save_each(tmp_path / "features", random_matrices())
    with pytest.raises(UserError, match="rate of these features is not known"):
        open_corpus(folder := annotated(tmp_path, [None] * 3), tmp_path / "features")
    with pytest.raises(UserError, match="whose steps go on to 9 s"):
        open_corpus(folder, tmp_path / "features", feature_fps=4)


def test_features_may_end_a_window_before_their_video(tmp_path):
    save_each(tmp_path / "features", random_matrices([33]))
    folder = annotated(tmp_path, [10], steps=[{"start": 9, "end": 10}])
    [recipe] = open_corpus(folder, tmp_path / "features", feature_fps=4).recipes
    assert FeatureStore([recipe], None).clip(recipe, 0).tolist() == random_matrices([33])["id.0"][-1:].tolist()


@pytest.mark.parametrize("name", ["plain.h5", "plain.npz", "tensors.pt"])
def test_a_file_that_is_cut_short_gets_one_message(tmp_path, name):
    WRITERS[name](file := tmp_path / name, random_matrices())
    file.write_bytes(file.read_bytes()[:-300])
    with pytest.raises(UserError, match=f"{name}: cut short"):
        open_corpus(annotated(tmp_path), file)


def test_a_torch_file_with_other_objects_is_not_unpickled(tmp_path):
    torch.save(tensors(random_matrices()) | {"made_from": Path("videos")}, tmp_path / "all.pt")
    with pytest.raises(UserError, match="objects other than tensors"):
        open_corpus(annotated(tmp_path), tmp_path / "all.pt")


def test_a_matrix_past_the_limit_is_not_unpacked(tmp_path):
    with h5py.File(tmp_path / "all.h5", "w") as file:
        file.create_dataset("a", (10**6, 10**4), "f4", compression="gzip")
    with pytest.raises(UserError, match="more than the limit"):
        Matrix.at(f"{tmp_path}/all.h5/a").array()


def test_videos_are_found_at_any_depth_under_their_usual_names(tmp_path):
    names = {"-a.b": "training/101/-a.b.mkv", "b": "v_b.MP4", "c": "Soup [c].mp4", "d": "d/video.mp4", "D": "x/D.mp4"}
    for name in [*names.values(), "training/101/._-a.b.mkv", "d/notes.txt"]:
        (tmp_path / "raw" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "raw" / name).write_text(name)
    entry = {"subset": "training", "annotations": [{"segment": [1, 3], "sentence": "salt it"}]}
    (file := tmp_path / "youcookii.json").write_text(json.dumps({"database": dict.fromkeys(names, entry)}))
    recipes = open_corpus(file, videos=tmp_path / "raw").recipes
    assert {recipe.id: recipe.video for recipe in recipes} == {key: f"{tmp_path}/raw/{names[key]}" for key in names}
    (tmp_path / "raw" / "-a.b.mp4").write_text("another")
    with pytest.raises(UserError, match=r"The video of '-a\.b' may be .*which differ"):
        open_corpus(file, videos=tmp_path / "raw")


def test_a_sheet_is_joined_by_its_videos_and_not_by_its_ids(tmp_path):
    (sheet := tmp_path / "steps.csv").write_text("id,video,start,end,text\n1,2.mp4,0,1,cut\n2,1.mp4,0,1,fry\n")
    np.savez(tmp_path / "all.npz", **{name: np.full((2, 1), float(name)) for name in "12"})
    corpus = open_corpus(sheet, tmp_path / "all.npz", feature_fps=1)
    assert timelines(corpus) == {"1": [[2], [2]], "2": [[1], [1]]}
    assert [recipe.video for recipe in corpus.recipes] == [None, None]


def test_a_lone_sentence_covers_its_video(tmp_path):
    (sheet := tmp_path / "sheet" / "captions.csv").parent.mkdir()
    sheet.write_text("video,caption\nid.0,Cut the leek.\n")
    film(tmp_path / "raw" / "id.0.mp4", 5)
    save_each(tmp_path / "features", random_matrices([10]))
    places = [{"videos": tmp_path / "raw"}, {"features": tmp_path / "features", "feature_fps": 2}]
    for options in (*places, {"videos": tmp_path / "raw", "features": tmp_path / "features"}):
        [step] = open_corpus(sheet, **options).recipes[0].steps
        assert (step.start, step.end) == (0, 5)
    features = {"path": "../features/deep/er/id.0.npy", "fps": 2}
    [recipe] = open_corpus(annotated(tmp_path, [None], steps=[{"text": "Cut."}], features=features)).recipes
    assert (recipe.steps[0].start, len(FeatureStore([recipe], None).clip(recipe, 0))) == (None, 10)


def test_steps_without_times_take_a_row_each(tmp_path):
    save_each(tmp_path / "features", matrices := random_matrices([2]))
    [recipe] = open_corpus(
        annotated(tmp_path, [9], steps=[{"text": "a"}, {"text": "b"}]), tmp_path / "features"
    ).recipes
    assert FeatureStore([recipe], None).clip(recipe, 1).tolist() == matrices["id.0"][1:].tolist()
    np.save(tmp_path / "features" / "deep" / "er" / "id.0.npy", np.ones((18, 3)))  # to align the steps with
    assert open_corpus(tmp_path / "corpus", tmp_path / "features").recipes[0].features.fps == 2


def test_linked_folders_and_files_are_followed(tmp_path):
    save_each(tmp_path / "disk", matrices := random_matrices())
    (tmp_path / "features").mkdir()
    (tmp_path / "features" / "training").symlink_to(tmp_path / "disk")
    (tmp_path / "disk" / "back").symlink_to(tmp_path / "features")
    save_hdf5(tmp_path / "blob", matrices)
    (tmp_path / "all.h5").symlink_to("blob")
    first, second = (timelines(open_corpus(annotated(tmp_path), tmp_path / name)) for name in ("features", "all.h5"))
    assert first == second == {key: matrix.tolist() for key, matrix in matrices.items()}
