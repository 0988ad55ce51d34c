import shutil
from pathlib import Path

import numpy as np
import pytest
from videos import write_numbered, write_sound

import lightning_gsir
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.datasets.subtitles import read_subtitles
from lightning_gsir.errors import UserError
from lightning_gsir.metrics.segments import segment_counts, spans
from lightning_gsir.reports.recipe_page import write_recipe_folder
from lightning_gsir.runs.folder import Run
from lightning_gsir.schema import Recipe, Step
from lightning_gsir.text.ingredient_list import read_ingredients
from lightning_gsir.training.commands import fit_configs as fit

SMALL = {
    "segmenter": ["--trainer.max_epochs=15", "--model.width=16", "--model.learning_rate=0.01", "--data.batch_size=1"],
    "change_points": [],
    "aligner": ["--model.layers=1", "--trainer.max_epochs=5"],
    "gsir": ["--trainer.max_epochs=10"],
    "mart": [
        *("--model.width=64", "--model.heads=2", "--model.layers=1", "--model.word_width=16"),
        *("--model.learning_rate=0.01", "--data.batch_size=4", "--data.ingredients=none"),
        *("--trainer.max_epochs=25", "--trainer.check_val_every_n_epoch=25"),
    ],
}


@pytest.fixture(scope="module")
def run(small_demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")

    def trained(config):
        if not (folder / config).exists():
            fit([config], [f"--data.path={small_demo}", *SMALL[config]], folder / config)
        return folder / config

    return trained


@pytest.fixture(scope="module")
def gold(small_demo):
    return open_corpus(small_demo).recipes[-1]


def actions(recipe):
    """Sixteen recipes teach a tiny model the actions, but not yet every food."""
    return [step.text.lower().split()[0] for step in recipe.steps]


def steps_of_results(recipe, gold):
    return np.searchsorted([step.end for step in gold.steps], [c.after for c in recipe.changes], "right").tolist()


@pytest.mark.parametrize("config", ["segmenter", "change_points"])
def test_step_finders_beat_equal_cuts(run, gold, config):
    metrics = Run(run(config)).metrics()
    assert metrics["test/segment_f1"] >= 90 > metrics["test/equal_cuts/segment_f1"]
    predicted = open_corpus(run(config) / "predictions.jsonl").recipes[-1]
    assert not predicted.changes and not any(step.text for step in predicted.steps)
    assert lightning_gsir.load(run(config)).find_steps(gold.video).steps == predicted.steps  # so it saw no true step


def test_describe_gives_the_right_steps_in_order(lightning, run, gold):
    shutil.copy(gold.video, "私の サラダ.mp4")
    printed = lightning("describe", "私の サラダ.mp4", "--run_dir", run("mart"), "--out", "out", "--json").json
    [recipe] = open_corpus("out").recipes
    assert (printed["id"], actions(recipe)) == ("私の サラダ", actions(gold))
    assert segment_counts(spans(recipe.steps), spans(gold.steps), 0.7).f1 == 100
    assert all(Path(step.image).is_file() and step.text in Path("out/recipe.md").read_text() for step in recipe.steps)
    cues = read_subtitles(Path("out/chapters.vtt"))
    assert [(cue.text, cue.start, cue.end) for cue in cues] == [(s.text, s.start, s.end) for s in recipe.steps]
    assert "already holds" in lightning("describe", gold.video, "--out", "out", code=2).err


def test_describe_from_python_with_subtitles_or_a_segmenter(run, gold, tmp_path):
    describer, subtitles = lightning_gsir.load(run("mart")), tmp_path / "times.srt"
    subtitles.write_text("1\n00:00:00,000 --> 00:00:02,000\nunseen words\n")
    timed = describer.describe(gold.video, subtitles=subtitles)
    assert (spans(timed.steps), actions(timed)) == ([(0, 2)], actions(gold)[:1])
    finder = lightning_gsir.load(run("segmenter"))
    assert spans(describer.describe(gold.video, segmenter=finder).steps) == spans(finder.find_steps(gold.video).steps)
    subtitles.write_text("1\n00:09:00,000 --> 00:09:05,000\n")
    with pytest.raises(UserError, match=r"times\.srt, line 2: the time 540 s is outside the video"):
        describer.describe(gold.video, subtitles=subtitles)


def test_illustrate_finds_each_steps_result(lightning, run, gold):
    Path("salad.txt").write_text("\n".join(f"{n}. {step.text}" for n, step in enumerate(gold.steps, 1)))
    lightning("illustrate", gold.video, "salad.txt", "--run_dir", run("gsir"), "--out", "out")
    [recipe] = open_corpus("out").recipes
    assert steps_of_results(recipe, gold) == list(range(len(gold.steps)))
    assert [change.before for change in recipe.changes[1:]] == [change.after for change in recipe.changes[:-1]]
    assert lightning_gsir.load(run("gsir")).illustrate(gold.video, "salad.txt").changes == recipe.changes


def test_an_aligners_run_places_the_steps_of_a_raw_video_as_it_did_in_its_test(run, gold):
    aligned = lightning_gsir.load(run("aligner")).align(gold.video, "\n".join(step.text for step in gold.steps))
    assert spans(aligned.steps) == spans(open_corpus(run("aligner") / "predictions.jsonl").recipes[-1].steps)


def test_mistakes_get_one_message(lightning, run, gold):
    def error(*command):
        return lightning(*command, "--out", "out", code=2).err

    Path("cut.mp4").write_bytes(Path(gold.video).read_bytes()[:9000])
    Path("empty.txt").write_text("\n")
    assert "cut short" in error("describe", "cut.mp4")
    assert "sound only" in error("illustrate", write_sound(Path("song.m4a")), "empty.txt")
    assert "holds no steps" in error("illustrate", gold.video, "empty.txt")
    assert "for step finding, not for generation" in error("describe", gold.video, "--run_dir", run("change_points"))
    Path("one.txt").write_text("Cut the tomato.")
    assert "not for retrieval or" in error("illustrate", gold.video, "one.txt", "--run_dir", run("change_points"))
    trained = lightning_gsir.load(run("change_points"))
    trained.spec.encoder = "showlab/EgoVLP"
    with pytest.raises(UserError, match="showlab/EgoVLP, which cannot be run here"):
        trained.find_steps(gold.video)
    assert not Path("out").exists()


def test_the_page_works_offline_and_shows_markup_as_text(browser, tmp_path):
    attack = "<script>alert(1)</script> --> [a](b) & 塩"
    video = write_numbered(tmp_path / "a #1.mp4", rotation=90)
    steps = [Step(text=attack, start=0, end=1.5), Step(text="Serve.", start=1.5, end=4, needs=[0])]
    recipe = Recipe(id="a", title=attack, ingredients=[attack], video=str(video), steps=steps)
    write_recipe_folder(recipe, [1.0, 3.0], tmp_path / "out", "A test.")
    page = browser(tmp_path / "out/index.html")
    assert page.locator("h1, .ingredients li, .instruction").all_inner_texts() == [attack] * 3 + ["Serve."]
    assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)") == [48, 48]
    assert page.eval_on_selector("a", "link => link.href") == video.as_uri() + "#t=0.0,1.5"
    assert read_subtitles(tmp_path / "out/chapters.vtt")[0].text == attack
    assert "&lt;script&gt;alert(1)&lt;/script&gt; --&gt; \\[a\\](b)" in (tmp_path / "out/recipe.md").read_text()


@pytest.mark.parametrize(
    "text", ["1,5 l milk\n塩", "\ufeffINGREDIENTS:\r\n\r\n- 1,5 l milk \r\n・塩\r\n", "Ingredients: 1,5 l milk, 塩"]
)
def test_ingredient_files(tmp_path, text):
    (tmp_path / "list.txt").write_bytes(text.encode())
    assert read_ingredients(tmp_path / "list.txt") == ["1,5 l milk", "塩"]
