import json
import re
from pathlib import Path

import pytest
from tiny import tiny_options

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def marked_up(small_demo, tmp_path_factory):
    """The demo kitchen, with markup in everything that a user may write."""
    records = [json.loads(line) for line in (small_demo / "recipes.jsonl").read_text().splitlines()]
    for record in records:
        record["video"] = str(small_demo / record["video"])
        record["features"]["path"] = str(small_demo / record["features"]["path"])
        record["id"] += SCRIPT
        record["title"] = record["ingredients"][0] = record["steps"][0]["text"] = SCRIPT
        record["changes"][0]["object"] = record["graph"]["lines"][0]["words"][0] = SCRIPT
    folder = tmp_path_factory.mktemp("marked_up")
    (folder / "recipes.jsonl").write_text("\n".join(map(json.dumps, records)))
    return folder


@pytest.mark.parametrize(
    ("config", "place"), [("retriever", "h3"), ("structure_aware", "svg text"), ("parser", "section td")]
)
def test_users_text_stays_text(lightning, browser, marked_up, config, place):
    lightning("fit", *tiny_options(config), "--data.path", marked_up, "--run_dir=run")
    lightning("report", "run")
    page = browser("run/report.html")
    assert page.locator("script").count() == 0
    assert any(SCRIPT in text for text in page.locator(place).all_text_contents())
    if config == "retriever":
        ranks = [int(text) for text in page.locator("section td:first-child").all_text_contents()]
        assert ranks == sorted(ranks, reverse=True) and page.locator("section").first.locator("img").count() == 7


@pytest.mark.parametrize("speech", [None, "none"])
def test_a_generators_steps_show_what_was_said_unless_it_was_hidden(lightning, speech):
    steps = [{"text": "cut it", "start": 0, "end": 5}, {"text": "fry it", "start": 10, "end": 15}]
    lines = [{"text": "First the knife.", "start": 1, "end": 2}, {"text": "Now the pan.", "start": 11, "end": 12}]
    train = {"id": "a", "split": "train", "steps": [{"text": "boil the egg"}]}
    test = {"id": "b", "split": "test", "steps": steps, "speech": lines}
    Path("said.jsonl").write_text(f"{json.dumps(train)}\n{json.dumps(test)}")
    lightning(
        "fit", "--config=template", "--data.path=said.jsonl", "--run_dir=run", *["--data.speech=none"] * bool(speech)
    )
    lightning("report", "run")
    said = re.findall(r'class="said">\s*(.*?)\s*</td>', Path("run/report.html").read_text(), re.DOTALL)
    assert said == ([] if speech else ["First the knife.", "Now the pan."])
