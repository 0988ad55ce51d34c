"""A table's row that is scored on the steps that a step finder found."""

import json
from pathlib import Path

import pytest

KITCHEN = Path(__file__).parent.parent / "released/0.3.0/kitchen"
SCORES = ["cider", "soda_c", "dense_meteor", "segment_f1"]


@pytest.fixture
def reproduce(lightning):
    def run(*options, sentence="cut the NAMES", described_by="given", code=0):
        rows = [
            {"name": "given", "config": "template", "options": {"model.sentence": sentence}},
            {
                "name": "found",
                "config": "change_points",
                "options": {"model.penalty": 0.2},
                "described_by": described_by,
            },
        ]
        Path("table.yaml").write_text(json.dumps({"title": "T", "scores": SCORES, "against": "given", "rows": rows}))
        return lightning("reproduce", "table.yaml", "--data.path", KITCHEN, "--out=out", "--json", *options, code=code)

    return run


def test_a_row_scores_as_predict_and_score_do(lightning, reproduce):
    before = reproduce(sentence="wash NAMES").json["rows"][1]
    given, found = reproduce().json["rows"]
    (finder,) = Path("out/runs").glob("found-*/seed-0")
    generator = given["folders"][0].replace("described", "runs")
    lightning("predict", "--run_dir", generator, "--data.path", finder / "predictions.jsonl", "--out=by_hand")
    scores = lightning("score", "by_hand", "--references", KITCHEN, "--json").json
    assert [found["mean"][name] for name in SCORES] == pytest.approx([scores[name] for name in SCORES])
    assert found["mean"]["soda_c"] != before["mean"]["soda_c"]  # the finder's run was kept, but not its old text
    assert given["mean"]["segment_f1"] == 100 > found["mean"]["segment_f1"]
    assert found["difference"][0] == pytest.approx(found["mean"]["cider"] - given["mean"]["cider"])
    assert Path("out/scores.pdf").is_file()


def test_mistakes_are_found_before_any_run(reproduce):
    assert "Did you mean 'given'" in reproduce(described_by="givn", code=2).err
    assert "names a generator" in reproduce(described_by="found", code=2).err
    assert "Leave out --split" in reproduce("--split=val", code=2).err
    assert not Path("out").exists()
