import json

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
