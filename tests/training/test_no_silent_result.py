"""Ways in which data, options or stored runs could give a wrong number without a word."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from forks import COMMAND, in_a_fork
from PIL import Image
from tiny import tiny_options
from toy import TINY_RETRIEVER, tiny_fit, toy_records, write_toy

from lightning_gsir import ChangeRetriever, GsirData, Recipe, Step, UserError, load, open_corpus
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Features

LEARNT_MART = [*tiny_options("mart"), "--trainer.max_epochs=8", "--model.learning_rate=0.02", "--trainer.precision=32"]


@pytest.fixture
def data(tmp_path):
    return write_toy(tmp_path / "data")


def rewrite(folder, change):
    records = [json.loads(line) for line in Path(folder, "recipes.jsonl").read_text().splitlines()]
    change(records)
    Path(folder, "recipes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def predictions(folder):
    return [json.loads(line) for line in Path(folder, "predictions.jsonl").read_text().splitlines()]


# Which recipes a model has seen


@pytest.mark.parametrize("duplicate", [shutil.copy, lambda file, name: Path(name).symlink_to(file)])
def test_training_data_is_known_again_under_other_names_and_words(lightning, data, duplicate):
    lightning(*tiny_fit(data, "run"))
    Path("disguised").mkdir()
    duplicate(data / "features/2.npy", "disguised/new.npy")
    record = toy_records()[2] | {"id": "new", "split": "test"}
    record["features"]["path"], record["changes"][0]["action"] = "new.npy", "cut."
    Path("disguised/recipes.jsonl").write_text(json.dumps(record))
    assert "was trained on new" in lightning("test", "--run_dir=run", "--data.path=disguised", code=2).err


def test_training_text_is_known_again_where_there_are_no_files(lightning, small_demo):
    recipes = [r.model_copy(update={"video": None, "features": None}) for r in open_corpus(small_demo).recipes]
    write_corpus(recipes, Path("text"))
    lightning("fit", "--config=template", "--data.path=text", "--run_dir=run")
    recipes[0].id, recipes[0].split, recipes[0].steps[0].text = "new", "test", recipes[0].steps[0].text.upper() + "!"
    write_corpus(recipes[:1], Path("disguised"))
    assert "was trained on new" in lightning("test", "--run_dir=run", "--data.path=disguised", code=2).err


def test_other_data_with_the_same_names_is_not_taken_for_seen(lightning, tmp_path):
    records = toy_records(splits=False)
    lightning(*tiny_fit(write_toy(tmp_path / "data", records), "run"))
    for file in write_toy(tmp_path / "other", records).glob("features/*"):
        np.save(file, -np.load(file))
    assert lightning("test", "--run_dir=run", "--data.path=other", "--json").json["test/gallery"] == 35


def test_copies_of_a_photo_are_one_picture_of_a_gallery_and_never_in_two_splits(lightning):
    for number in range(4):
        Image.new("RGB", (8, 8), (60 * number, 0, 0)).save(f"{number}.png")
    shutil.copy("3.png", "copy.png")

    def fit(photos, **expected):
        changes = {split: [{"action": "cut", "after": f"{name}.png"} for name in own] for split, own in photos.items()}
        Path("recipes.jsonl").write_text(
            "\n".join(json.dumps({"id": s, "split": s, "changes": c}) for s, c in changes.items())
        )
        return lightning("fit", *tiny_options("retriever"), "--data.path=recipes.jsonl", "--json", **expected)

    assert fit({"train": [0, 1], "test": [2, 3, "copy"]}).json["test/gallery"] == 2
    assert "as its copy" in fit({"train": [0, 3], "test": [2, "copy"]}, code=2).err


def test_predict_writes_every_recipe_and_scores_only_the_unseen(lightning, tmp_path):
    trained = lightning(
        *tiny_fit(write_toy(tmp_path / "data", toy_records(splits=False)), "run", "--data.fold=0"), "--json"
    )
    outcome = lightning("predict", "--run_dir=run", "--out=all", "--json")
    assert len({line["id"] for line in predictions("all")}) == 10
    assert outcome.json == trained.json and "The 9 recipes that the model was trained on are not scored" in outcome.err


# Options


@pytest.mark.parametrize(
    ("config", "option", "message"),
    [
        ("gsir", "--data.encoder=no_such_encoder", "stored features of pixels"),
        ("gsir", "--data.encoder=siglip", "stored features of pixels"),
        ("gsir", "--config=own.yaml", "stored features of pixels"),
        ("gsir", "--data.fps=4", "single pictures"),
        ("mart", "--data.fps=7", "rows a second"),
        ("mart", "--data.durations=.", "has no option 'durations'"),
        ("mart", "--data.holdout=0.3", "has a validation split"),
        ("mart", "--data.folds=5", "splits of its own"),
        ("mart", "--data.split_seed=1", "splits of its own"),
        ("mart", "--model.encoder_learning_rate=1", "without data.finetune"),
        ("procedure", "--data.name_prompt=NAME", "only SigLIP's features"),
        ("template", "--data.encoder=pixels", "the model sees no pictures"),
    ],
)
def test_an_option_without_effect_is_refused(lightning, small_demo, config, option, message):
    Path("own.yaml").write_text("data: {encoder: siglip}")
    assert (
        message
        in lightning("fit", *tiny_options(config), "--data.path", small_demo, option, "--run_dir=run", code=2).err
    )
    assert not Path("run").exists()


def test_so_it_is_in_python_and_on_a_trained_model(lightning, data):
    with pytest.raises(UserError, match="stored features of toy/one"):
        ChangeRetriever(GsirData(data, encoder="pixels").spec)
    lightning(*tiny_fit(data, "run"))
    for option in ("--data.encoder=pixels", "--data.shift=0.1", "--model.learning_rate=1"):
        assert "has no effect" in lightning("test", "--run_dir=run", option, code=2).err


def test_a_packaged_or_stored_encoder_is_a_default_and_the_config_says_what_ran(lightning, small_demo):
    recipes = open_corpus(small_demo).recipes
    recipes[0].features = None  # so this one is encoded, as the others were
    write_corpus(recipes, Path("mixed"))
    lightning("fit", *tiny_options("segmenter"), "--data.path=mixed", "--run_dir=run")
    stored = Run(Path("run")).config()["data"]["init_args"]
    assert (stored["encoder"], stored["fps"]) == ("pixels", recipes[1].features.fps)
    other = [r.model_copy(update={"features": r.features.model_copy(update={"encoder": "toy/x"})}) for r in recipes[1:]]
    write_corpus(other, Path("other"))
    lightning("fit", "--config=run/config.yaml", "--data.path=other")


def test_a_packaged_encoder_gives_way_to_that_of_a_trained_model(lightning, small_demo):
    write_corpus(
        [recipe.model_copy(update={"features": None}) for recipe in open_corpus(small_demo).recipes], Path("raw")
    )
    lightning("fit", *tiny_options("gsir"), "--data.path=raw", "--data.encoder=pixels", "--run_dir=run")
    lightning("test", "--config=gsir", "--run_dir=run")
    lightning("fit", *tiny_options("gsir"), "--data.path=raw", "--init_from=run", "--run_dir=next")
    assert Run(Path("next")).config()["data"]["init_args"]["encoder"] == "pixels"


# Resuming, and whole tables


@pytest.mark.parametrize("edit", ["changes", "features"])
def test_resuming_refuses_edited_training_data(lightning, data, edit):
    lightning(*tiny_fit(data, "run"))
    if edit == "changes":
        rewrite(data, lambda records: records[2]["changes"][0].update(after=3))
    else:
        np.save(data / "features/2.npy", np.load(data / "features/2.npy") + np.eye(12, 6))
    assert (
        "has changed since" in lightning("fit", "--resume=true", "--run_dir=run", "--trainer.max_epochs=3", code=2).err
    )
    assert Run(Path("run")).finished


def test_a_moved_run_resumes_on_its_moved_corpus_and_keeps_its_best(lightning, data):
    whole = lightning(*tiny_fit(data, "whole", epochs=6), "--json").json
    lightning(*tiny_fit(data, "run", epochs=5))
    shutil.move(shutil.copytree(data, "copied"), "moved"), shutil.rmtree(data), shutil.move("run", "moved-run")
    Path("moved/features/2.npy").chmod(0o444)
    resume = ["fit", "--resume=true", "--run_dir=moved-run", "--data.path=moved", "--trainer.max_epochs=6", "--json"]
    assert lightning(*resume).json == whole


def test_a_run_that_is_still_training_is_not_resumed(lightning, data):
    lightning(*tiny_fit(data, "run"))
    with Run.claimed("run", "", resume=True):
        done = in_a_fork(COMMAND, "fit", "--resume=true", "--run_dir=run")
    assert done.returncode == 2 and "is still training" in done.stderr


def reproduce(lightning, *options, code=0, **experiment):
    Path("table.yaml").write_text(
        json.dumps({"title": "T", "scores": ["r1"], "rows": [{"name": "a", "config": "retriever"}]} | experiment)
    )
    return lightning(
        "reproduce", "table.yaml", "--out=out", "--trainer.max_epochs=1", *TINY_RETRIEVER, *options, code=code
    ).err


def test_a_tables_rows_outlive_a_move_but_not_their_starting_run(lightning, data):
    lightning(*tiny_fit(data, "start", config="retriever"))
    assert "1 of 1 runs to do" in reproduce(lightning, "--data.path=data", "--init_from=start")
    shutil.move(data, "moved")
    Path("moved/features/2.npy").chmod(0o444)
    assert "0 of 1 runs to do" in reproduce(lightning, "--data.path=moved", "--init_from=start")
    shutil.rmtree("start")
    lightning(*tiny_fit("moved", "start", config="retriever", epochs=3))
    assert "1 of 1 runs to do" in reproduce(lightning, "--data.path=moved", "--init_from=start")


def test_a_table_refuses_a_misspelt_score_or_control_and_rows_that_would_be_one_run(lightning, data):
    row = {"name": "a", "config": "retriever"}
    assert "Did you mean 'medr'" in reproduce(lightning, "--data.path=data", scores=["med_r"], code=2)
    assert "Did you mean 'cosine'" in reproduce(
        lightning, "--data.path=data", rows=[row, {"name": "b", "control": "cosin"}], code=2
    )
    rows = [row | {"name": name, "options": {"data.encoder": name}} for name in ("pixels", "siglip")]
    assert "stored features of toy/one" in reproduce(lightning, "--data.path=data", rows=rows, code=2)
    assert not Path("out").exists()


def test_the_bootstrap_is_of_the_score_that_is_reported(lightning, small_demo):
    metrics = lightning(
        "fit", "--config=template", "--data.path", small_demo, "--data.by_sentence=true", "--run_dir=run", "--json"
    ).json
    totals, counts = zip(*Run(Path("run")).by_recipe()["recipes"].values(), strict=True)
    assert len(set(counts)) > 1 and sum(totals) / sum(counts) == pytest.approx(metrics["test/cider"])


# Rates and languages


def test_features_at_another_rate_are_resampled_and_a_video_is_sampled_as_in_training(lightning, small_demo):
    recipes = open_corpus(small_demo).recipes
    lightning("fit", *LEARNT_MART, "--data.path", small_demo, "--run_dir=run")
    for recipe in recipes[-2:]:
        rows = np.load(recipe.features.path)
        np.save(
            path := Path(f"{recipe.id}.npy").resolve(),
            np.stack([rows, rows[::-1], -rows], 1).reshape(-1, rows.shape[1]),
        )
        recipe.features = Features(path=str(path), fps=3 * recipe.features.fps, encoder="pixels")
    write_corpus(recipes[-2:], Path("fast"))
    lightning("test", "--run_dir=run", "--data.path=fast", "--out=again")
    assert [line["steps"] for line in predictions("again")] == [line["steps"] for line in predictions("run")]
    trained, fps = load("run"), recipes[0].features.fps
    [expected], [resampled] = (
        trained.data([r]).predict_dataloader() for r in (open_corpus(small_demo).recipes[-1], recipes[-1])
    )
    assert resampled.pictures.equal(expected.pictures)
    assert trained.data([recipes[0].model_copy(update={"features": None})], fps=9).fps == fps
    assert "frames a second, not 9" in lightning("test", "--run_dir=run", "--data.fps=9", code=2).err

    np.save("still.npy", np.ones((1, 768)))
    still = Features(path="still.npy", per_step=True, encoder="pixels")
    with pytest.raises(UserError, match="trained on clips of video"):
        trained.predict([Recipe(id="photos", steps=[Step()], features=still)])


@pytest.mark.parametrize("stated", [{}, {"language": "ja"}])
def test_text_in_another_language_is_refused(lightning, data, tmp_path, stated):
    lightning(*tiny_fit(data, "run"))
    records = [record | stated for record in toy_records(splits=False, foods=("玉ねぎ", "にんじん"))]
    for change in (change for record in records for change in record["changes"]):
        change["action"] = "薄く切ります"
    command = ["test", "--run_dir=run", "--data.path", write_toy(tmp_path / "japanese", records)]
    assert "has text in 'ja', and the model knows en only" in lightning(*command, code=2).err
    lightning(*command, "--data.any_language=true")


def test_one_query_in_another_script_is_refused_and_pages_say_what_the_model_was_trained_on(lightning, small_demo):
    lightning("fit", *tiny_options("gsir"), "--data.path", small_demo, "--run_dir=run")
    retriever, video = load("run"), open_corpus(small_demo).recipes[-1].video
    assert retriever.retrieve("blanch", "rucola", [1.0], video=video)
    with pytest.raises(UserError, match="has text in 'ja'"):
        retriever.retrieve("切る", "玉ねぎ", [1.0], video=video)
    retriever.illustrate(video, "1. Cut the tomato.\n2. Serve the salad.", out="page")
    lightning("report", "run")
    for page in ("page/index.html", "run/report.html"):
        assert f"trained on {small_demo.name} (synthetic)" in Path(page).read_text()


# Paths


def test_a_path_with_an_emoji_and_a_rare_kanji(lightning, tmp_path):
    metrics = lightning(*tiny_fit(write_toy(tmp_path / "🍅 𠮷田"), "走る🍳"), "--json").json
    assert lightning("test", "--run_dir=走る🍳", "--json").json.items() <= metrics.items()
    lightning("fit", "--resume=true", "--run_dir=走る🍳", "--trainer.max_epochs=3")
    lightning("report", "走る🍳")


def test_report_opens_a_run_with_its_durations_apart(lightning):
    Path("yc2").mkdir()
    for number, split in enumerate(["train", "val"]):
        name = split.ljust(11, "x")
        video = {"duration": 5, "timestamps": [[0, 2]], "sentences": [f"cut the {split}"]}
        Path(f"yc2/yc2_{split}_anet_format.json").write_text(json.dumps({f"v_{name}": video}))
        for part in ("resnet", "bn"):
            np.save(f"yc2/{name}_{part}.npy", np.full((10, 2), number, np.float32))
    Path("lengths.csv").write_text("trainxxxxxx,5,150\nvalxxxxxxxx,5,150\n")
    lightning("fit", *tiny_options("mart"), "--data.path=yc2", "--data.durations=lengths.csv", "--run_dir=run")
    shutil.move("yc2", "moved")
    assert "cut the val" in Path(lightning("report", "run", "--data.path=moved", "--json").json["page"]).read_text()
