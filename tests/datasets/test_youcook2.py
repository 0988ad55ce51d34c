import contextlib
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.datasets.captions.densecap import row_seconds
from lightning_gsir.datasets.captions.mart_format import read_mart_predictions, write_mart_predictions
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.schema import Recipe, Step

IDS = ["-bTvALWCIgx", "v_dkYNq8G9Y"]  # both are whole YouTube ids


def video(*sentences, **more):
    times = [[4 * i + 1, 4 * i + 3] for i in range(len(sentences))]
    return {"duration": 20.0, "timestamps": times, "sentences": sentences} | more


def save(folder, **files):
    for name, value in files.items():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return folder


def save_features(folder, names):
    folder.mkdir(parents=True)
    for name in names:
        np.save(folder / f"{name}_resnet.npy", np.arange(38, dtype="f4").repeat(3).reshape(38, 3))
        np.save(folder / f"{name}_bn.npy", -np.ones((38, 2), "f4"))
        if name != IDS[0]:  # the same files in two splits would be refused
            for file in folder.glob(f"{name}_*.npy"):
                np.save(file, np.load(file) + 1)


@pytest.fixture
def mart_folder(tmp_path):
    save_features(tmp_path / "features" / "training", IDS[:1])
    save_features(tmp_path / "features" / "validation", IDS[1:])
    (tmp_path / "yc2_duration_frame.csv").write_text("".join(f"{name},20.0,500\n" for name in IDS))
    train, val = {IDS[0]: video("cut the egg", "fry it")}, {IDS[1]: video("boil the rice")}
    return save(tmp_path, yc2_train_anet_format=train, yc2_val_anet_format=val, yc2_val_para={IDS[1]: "boil the rice"})


def test_densecap_features_give_the_published_rows(mart_folder):
    corpus = open_corpus(mart_folder)
    assert [(r.id, r.split) for r in corpus.recipes] == [(IDS[0], "train"), (IDS[1], "val")]
    assert corpus.protocol == "mart"
    clip = FeatureStore(corpus.recipes, None).clip(corpus.recipes[0], 1)  # 5 to 7 s, in rows of 13 frames or 0.52 s
    assert clip.tolist() == [[row] * 3 + [-1] * 2 for row in range(9, 15)]


def test_a_model_trains_on_the_densecap_layout(mart_folder, lightning):
    options = "--model.width 12 --trainer.max_epochs 1 --run_dir run".split()
    lightning("fit", "--config", "mart", "--data.path", mart_folder, *options)
    metrics = json.loads((mart_folder / "run" / "metrics.json").read_text())
    rescored = lightning("score", "run", "--references", mart_folder, "--json").json
    assert (metrics["protocol"], rescored["protocol"], rescored["recipes"]) == ("mart", "mart", 1)
    assert rescored["rouge_l"] == pytest.approx(metrics["test/rouge_l"])
    assert [recipe.id for recipe in read_mart_predictions(mart_folder / "run" / "predictions_mart.json")] == IDS[1:]


def test_gaps_in_the_features(mart_folder):
    (mart_folder / "features" / "training" / f"{IDS[0]}_bn.npy").unlink()
    with pytest.raises(UserError, match=r"_bn\.npy is missing.*skip_missing"):
        open_corpus(mart_folder)
    corpus = open_corpus(mart_folder, skip_missing=True)
    assert ([recipe.id for recipe in corpus.recipes], list(corpus.skipped)) == (IDS[1:], IDS[:1])

    durations = (mart_folder / "yc2_duration_frame.csv").rename(mart_folder / "lengths.txt")
    with pytest.raises(UserError, match=r"--data\.durations"):
        open_corpus(mart_folder)
    durations.write_text(f"vid_id;duration;total_frame\r\n{IDS[1]};20,0;500;\r\n")
    (recipe,) = open_corpus(mart_folder / "yc2_val_anet_format.json", mart_folder / "features", durations).recipes
    assert recipe.features.fps == pytest.approx(1 / 0.52)


def test_activitynet_has_several_references_and_its_own_rounding(tmp_path, capsys):
    name = "v_" + IDS[0]
    save_features(tmp_path / "features", IDS[:1])
    (tmp_path / "anet_duration_frame.csv").write_text(f"{IDS[0]},20.0,500")
    save(tmp_path, val_1={name: video("A man runs.")}, val_2={name: video(" He jogs.", timestamps=[[9, 8]])})
    (recipe,) = open_corpus(tmp_path).recipes
    assert recipe.references == [[Step(text="He jogs.", start=8, end=9)]]
    assert "read as from 8 to 9" in capsys.readouterr().err
    assert 1 / recipe.features.fps == pytest.approx(row_seconds(20, 500, activitynet=True)) == pytest.approx(0.48)


def test_the_ingredient_files_win_and_mentions_are_not_gold(tmp_path):
    official = {"a": {"subset": "validation", "annotations": [{"segment": [1, 3], "sentence": "salt it"}]}}
    assert open_corpus(save(tmp_path, annotations={"database": official})).recipes[0].split == "val"
    (recipe,) = open_corpus(
        save(tmp_path, yc2_test={"a": video("salt it", ingredients=["salt"], alignment=[[1]])})
    ).recipes
    assert (recipe.split, recipe.ingredients, recipe.steps) == (
        "test",
        ["salt"],
        [Step(text="salt it", start=1, end=3)],
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train": {"a": video("cut")}, "val": {"a": video("cut")}}, "one split in train.json"),
        ({"train": {"a": video("cut", timestamps=[])}}, "same length"),
        ({"train": {"a": video("cut", timestamps=[[3, 1]])}}, "before its start"),
        ({"train": {"a": video("cut", ingredient=["egg"])}}, "Did you mean 'ingredients'"),
    ],
)
def test_mistakes(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        open_corpus(save(tmp_path, **files))


def test_predictions_survive_mart_format(tmp_path):
    steps = [Step(text="玉ねぎ", start=1, end=2.5), Step(text="")]
    recipes = [Recipe(id="a", steps=steps, protocol="unicode"), Recipe(id="results", protocol="unicode")]
    write_mart_predictions(recipes, tmp_path / "ours.json")
    assert read_mart_predictions(tmp_path / "ours.json") == recipes


def test_a_long_reference_paragraph_is_not_cut(tmp_path):
    (recipe,) = read_mart_predictions(save(tmp_path, long={"a": "stir it " * 2000}) / "long.json")
    assert " ".join(step.text for step in recipe.steps).split() == ["stir", "it"] * 2000


values = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["sentence", "timestamp", "segment"]), inner)
    ),
    max_leaves=6,
)
entries = st.dictionaries(st.sampled_from(["sentences", "timestamps", "annotations", "ingredients", "subset"]), values)


@given(entries | values)
def test_any_json_is_read_or_refused_clearly(tmp_path_factory, entry):
    file = save(tmp_path_factory.mktemp("fuzz"), train={"v_" + IDS[0]: entry}) / "train.json"
    for read in read_mart_predictions, lambda path: open_corpus(path).recipes:
        with contextlib.suppress(UserError):
            assert [recipe.id for recipe in read(file)] == ["v_" + IDS[0]]


def test_published_files(real_data):
    folder = real_data / "published" / "youcook2"
    recipes = open_corpus(folder).recipes
    assert (len(recipes), sum(len(recipe.steps) for recipe in recipes)) == (1790, 13829)
    in_mart_form = open_corpus(folder / "yc2_val_anet_format.json").recipes
    assert {r.id: r for r in in_mart_form} == {r.id: r for r in recipes if r.split == "val"}
    with_lists = open_corpus(folder.with_name("youcook2_ingredients")).recipes
    assert Counter(recipe.split for recipe in with_lists) == {"train": 1233, "val": 100, "test": 329}
