"""`describe` with speech, and with no run. The speech is synthetic, and given as subtitles."""

import json

import numpy as np
import pytest
from PIL import Image

import lightning_gsir
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.pipelines.describe import Describer
from lightning_gsir.pipelines.picture_writer import PictureWriter, checked_sentence
from lightning_gsir.schema import Step
from lightning_gsir.text.foods import foods_in
from lightning_gsir.text.visible_actions import ACTIONS
from lightning_gsir.training.commands import fit_configs as fit
from lightning_gsir.video.frames import write_video

TALK = ["Hello and welcome!", "Now we chop the onion.", "My cat is asleep.", "Fry it in butter.", "Please subscribe."]
STEPS = ["Chop the onion.", "Fry it in butter."]


def subtitles(path, lines):
    path.write_text("".join(f"00:00:{4 * n:02},000 --> 00:00:{4 * n + 3:02},000\n{t}\n\n" for n, t in enumerate(lines)))
    return path


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("describe") / "dinner.mp4"
    write_video(path, [Image.new("RGB", (32, 32), "red")] * 20, 1)
    return path


@pytest.fixture
def talk(tmp_path):
    return subtitles(tmp_path / "talk.srt", TALK)


@pytest.fixture
def sees(monkeypatch):
    """Stands in for the pretrained models, which see a leek being washed from 8 s to 16 s."""

    def write(self, recipe):
        return ["Wash the leek." if 8 <= step.start < 16 else None for step in recipe.steps]

    monkeypatch.setattr(PictureWriter, "write", write)
    monkeypatch.setattr(Describer, "_change_points", lambda *_: [Step(start=n, end=n + 4) for n in range(0, 20, 4)])


@pytest.fixture(scope="module")
def hearing_runs(tmp_path_factory):
    """A generator and a step finder that read only speech, and need no training."""
    folder = tmp_path_factory.mktemp("hearing")
    speech = [{"text": text, "start": 4 * n, "end": 4 * n + 3} for n, text in enumerate(TALK)]
    steps = [{"text": text, "start": 4 + 8 * n, "end": 9 + 8 * n} for n, text in enumerate(STEPS)]
    recipes = [
        {"id": split, "split": split, "duration": 20, "speech": speech, "steps": steps[first:]}
        for first, split in enumerate(["train", "test"])
    ]
    (folder / "recipes.jsonl").write_text("\n".join(map(json.dumps, recipes)))
    for config in ("template", "change_points"):
        fit([config], [f"--data.path={folder / 'recipes.jsonl'}"], folder / config)
    return lightning_gsir.load(folder / "template"), lightning_gsir.load(folder / "change_points")


def told(recipe):
    return [(step.start, step.source, step.text) for step in recipe.steps]


def test_the_command_keeps_what_instructs(lightning, video, talk):
    assert "heard" in lightning("describe", video, "--speech", talk, "--out", "out").out
    [recipe] = open_corpus("out").recipes
    assert told(recipe) == [(4, "heard", STEPS[0]), (12, "heard", STEPS[1])]
    assert (recipe.ingredients, [line.text for line in recipe.speech]) == (["onion", "butter"], TALK)
    assert "no such transcript" in lightning("describe", video, "--speech", "lost.srt", "--out", "new", code=2).err


def test_a_transcript_without_times_says_that_they_are_guesses(video, tmp_path, capsys):
    (tmp_path / "talk.txt").write_text("\n".join(TALK))
    assert [step.text for step in Describer().describe(video, speech=tmp_path / "talk.txt").steps] == STEPS
    assert "times are guesses" in capsys.readouterr().err


def test_pictures_stand_in_for_chat_and_for_silence(video, tmp_path, sees):
    seen = [(0, None, None), (8, "seen", "Wash the leek."), (16, None, None)]
    assert told(Describer().describe(video, speech=subtitles(tmp_path / "chat.srt", TALK[::2]))) == seen
    assert told(Describer().describe(video)) == seen  # it has no sound track
    brief = subtitles(tmp_path / "brief.srt", TALK[1:2])
    assert told(Describer().describe(video, speech=brief)) == [(0, "heard", STEPS[0])]
    write_video(tmp_path / "long.mp4", [Image.new("RGB", (32, 32))] * 60, 1)
    assert told(Describer().describe(tmp_path / "long.mp4", speech=brief)) == [(0, "heard", STEPS[0]), seen[1]]


def test_the_page_says_where_each_step_comes_from(video, talk, tmp_path, sees, browser):
    Describer().describe(video, ["2 onions"], subtitles=talk, speech=talk, out=tmp_path / "out")
    page = browser(tmp_path / "out/index.html")
    assert page.locator(".source").all_inner_texts() == ["heard", "seen", "heard"]
    assert page.locator(".untold").count() == 2
    assert page.locator(".ingredients").all_inner_texts() == ["2 onions", "leek\nbutter"]


def test_japanese_sentences_are_kept_whole(video, tmp_path):
    lines = [
        "みなさんこんにちは",
        "玉ねぎをみじん切りにします",
        "昨日は雨でしたね",
        "バターで炒めます",
        "ご視聴ありがとうございました",
    ]
    recipe = Describer().describe(video, speech=subtitles(tmp_path / "talk.srt", lines))
    assert (recipe.language, [step.text for step in recipe.steps]) == ("ja", lines[1::2])


def test_a_chat_model_tidies_but_cannot_invent(video, tmp_path):
    lines = ["Chop up these lovely onions nice and small like that.", "Wow.", "In goes a handful of fresh dill."]
    describer = Describer(chat_model="HuggingFaceTB/SmolLM2-135M-Instruct")
    tidied, kept = describer.describe(video, speech=subtitles(tmp_path / "talk.srt", lines)).steps
    assert "onions" in tidied.text and "lovely" not in tidied.text
    assert kept.text.endswith("dill.")  # the model would put it in the oven


def test_runs_that_hear_make_no_step_of_chat(hearing_runs, video, talk):
    generator, finder = hearing_runs
    assert [(s.start, s.source) for s in generator.describe(video, speech=talk).steps] == [(4, "heard"), (12, "heard")]
    assert [bool(s.text) for s in generator.describe(video, subtitles=talk, speech=talk).steps] == [0, 1, 0, 1, 0]
    recipe = Describer().describe(video, segmenter=finder, speech=talk)
    assert [step.text for step in recipe.steps] == STEPS
    assert len(finder.find_steps(recipe).steps) > 2


def test_runs_that_hear_refuse_to_invent(hearing_runs, video, tmp_path):
    generator, finder = hearing_runs
    with pytest.raises(UserError, match="reads only speech"):
        generator.describe(video)
    with pytest.raises(UserError, match="reads only speech"):
        Describer().describe(video, segmenter=finder, speech=subtitles(tmp_path / "chat.srt", TALK[::2]))
    with pytest.raises(UserError, match="trained on en, but the speech is in ja"):
        generator.describe(video, speech=subtitles(tmp_path / "talk.srt", ["玉ねぎをみじん切りにします"]))


@pytest.mark.parametrize(
    "draft, food, cutting, sentence",
    [
        ("Slice the onions thinly, which takes time.", "onion", 0.9, "Slice the onions thinly."),
        ("Slice the cucumber.", "onion", 0.9, "Cut the onion."),
        ("Slice the onion and the garlic.", "onion", 0.9, "Cut the onion."),
        ("Bake the onion.", "onion", 0.9, "Cut the onion."),
        ("Slice the onion into", "onion", 0.9, "Cut the onion."),
        ("Slice the bread.", "milk", 0.9, "Add the milk."),
        ("Slice the onion.", None, 0.9, "Cut it up."),
        ("Slice the onion.", None, 0.6, None),
    ],
)
def test_a_draft_may_say_no_more_than_is_seen(draft, food, cutting, sentence):
    actions = np.array([cutting if action.verbs.startswith("cut") else 0.005 for action in ACTIONS])
    assert checked_sentence(draft, food and foods_in(food)[0].food, actions) == sentence
