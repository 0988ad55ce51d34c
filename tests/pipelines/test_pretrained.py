"""The real SigLIP and SmolVLM, on pictures that are easy for them."""

import json
from pathlib import Path

import matplotlib.cbook
import torch
from PIL import Image, ImageDraw, ImageFont

from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.modules.generator.step_writer import StepWriter
from lightning_gsir.modules.generator.vision_language import DEFAULT_MODEL
from lightning_gsir.pipelines.illustrate import illustrate
from lightning_gsir.video.frames import write_video

COLOURS = ["red", "green", "blue"]
TEXTS = [f"A plain {colour} wall." for colour in COLOURS]


def test_the_matcher_gives_each_step_its_own_photo(lightning):
    for number, colour in enumerate(COLOURS):
        Image.new("RGB", (32, 32), colour).save(f"{number}.png")
    steps = [{"text": text, "image": f"{number}.png"} for number, text in enumerate(TEXTS)]
    mislabelled = [step | {"image": f"{(number + 1) % 3}.png"} for number, step in enumerate(steps)]
    Image.new("RGB", (32, 32)).save("other.png")
    recipes = [
        {"id": "unused", "split": "train", "steps": [{"text": "Wait.", "image": "other.png"}]},
        {"id": "right", "split": "test", "steps": steps},
        {"id": "wrong", "split": "test", "steps": mislabelled},
    ]
    Path("recipes.jsonl").write_text("\n".join(map(json.dumps, recipes)))
    lightning("fit", "--config", "matcher", "--data.path", "recipes.jsonl", "--run_dir", "run")
    assert json.loads(Path("run/metrics.json").read_text())["test/accuracy"] == 50
    for line in Path("run/predictions.jsonl").read_text().splitlines():
        assert json.loads(line)["pictures"] == ["../0.png", "../1.png", "../2.png"]


def test_illustrate_without_a_run_follows_the_text(tmp_path):
    """Only the text can say whether the green second belongs to the first step or to the last."""
    frames = [Image.new("RGB", (32, 32), colour) for colour in ["red", "green", "blue"]]
    write_video(tmp_path / "walls.mp4", frames, 1)
    for texts, cut in ((TEXTS[:2], 1), (TEXTS[1:], 2)):
        assert illustrate(tmp_path / "walls.mp4", "\n".join(texts)).steps[0].end == cut


def test_illustrate_marks_a_step_that_only_a_card_names(lightning, browser):
    photo, card = Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg")), Image.new("RGB", (256, 256))
    texts = ["In a navy uniform and glasses, pose before the flag.", "Bake the cheesecake."]
    ImageDraw.Draw(card).text((20, 110), texts[1], font=ImageFont.load_default(20))
    write_video(Path("show.mp4"), [photo.resize(card.size)] * 2 + [card] * 2, 2)
    Path("steps.txt").write_text(f"1. {texts[0]}\n2. {texts[1]}")
    assert "not shown" in lightning("illustrate", "show.mp4", "steps.txt", "--out", "out").out
    [recipe] = open_corpus("out").recipes
    assert [(step.start, step.end, bool(step.image)) for step in recipe.steps] == [(0, 1, True), (None, None, False)]
    assert [(change.action, change.after) for change in recipe.changes] == [(texts[0], 0.5), (texts[1], None)]
    page = browser("out/index.html")
    assert page.locator("img").count() == 1 and "Not shown" in page.locator(".steps li").nth(1).inner_text()
    assert texts[1] in Path("out/recipe.md").read_text() and texts[1] not in Path("out/chapters.vtt").read_text()


def test_describe_without_a_run_invents_nothing_for_a_wall(lightning):
    write_video(Path("wall.mp4"), [Image.new("RGB", (32, 32), "red")] * 2, 1)
    assert "left without text" in lightning("describe", "wall.mp4", "--out", "out").err
    [step] = open_corpus("out").recipes[0].steps
    assert (step.start, step.end, step.text) == (0, 2, None)


def test_a_draft_comes_with_the_odds_of_other_words():
    [draft] = StepWriter(DEFAULT_MODEL).drafts([[]], ["tomato"], torch.device("cpu"), ["tomato", "lobster"])
    assert draft.sentence and draft.odds["tomato"] > 10 * draft.odds["lobster"]
