"""What users stored with an earlier release opens whole."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from lightning_gsir import MODULES, load, open_corpus
from lightning_gsir.identity import digest, file_identity
from lightning_gsir.runs.folder import Run
from lightning_gsir.training.configs import read_config

RUNS = ["gsir", "procedure", "mart", "parser", "flow_graph", "segmenter", "matcher"]


@pytest.fixture
def released(lightning, tmp_path):
    """A copy, whose configs name the corpus where it now is."""
    shutil.copytree(Path(__file__).parent / "released/0.3.0", tmp_path, dirs_exist_ok=True)
    for config in tmp_path.glob("*/config.yaml"):
        config.write_text(config.read_text().replace("/data/released/kitchen", str(tmp_path / "kitchen")))


def lines(folder):
    return [json.loads(line) for line in Path(folder, "predictions.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("name", RUNS)
def test_a_run_scores_and_predicts_as_it_did(lightning, released, name):
    corpus, stored = "photos" if name == "matcher" else "kitchen", Run(Path(name)).metrics()
    metrics = lightning("test", "--run_dir", name, "--data.path", corpus, "--out=again", "--json").json
    metrics = {key: value for key, value in metrics.items() if "/within_" not in key}  # newer than these runs
    if name == "matcher":  # this control hangs on two cosines 0.0002 apart, which a CPU's bfloat16 can swap
        del metrics["test/one_at_a_time/accuracy"], stored["test/one_at_a_time/accuracy"]
    assert metrics == pytest.approx({key: value for key, value in stored.items() if not key.startswith("val/")})
    assert lines("again") == lines(name)
    lightning("report", name, "--data.path", corpus)
    predictor = load(name)
    assert MODULES[predictor.name].load_from_checkpoint(name).spec == predictor.spec


def test_a_run_still_refuses_its_training_recipes(lightning, released):
    records = Path("kitchen/recipes.jsonl")
    records.write_text(records.read_text().replace('"split": "train"', '"split": "test"', 1))
    assert "was trained on demo-000" in lightning("test", "--run_dir=gsir", "--data.path=kitchen", code=2).err


def test_a_run_resumes_as_it_would_have_with_its_average_best_score_and_patience(lightning, released):
    stored = Run(Path("mart")).metrics()
    metrics = lightning("fit", "--resume=true", "--run_dir=mart", "--trainer.max_epochs=42", "--json").json
    expected = list(csv.DictReader(Path("mart/resumed_to_42_epochs.csv").read_text().splitlines()))
    for name in ("train/loss", "val/cider"):
        assert [row[name] for row in Run(Path("mart")).curves()] == pytest.approx(
            [float(r[name]) for r in expected], rel=1e-3
        )
    assert metrics["val/cider"] >= stored["val/cider"] - 1e-9  # sums in another order


def test_a_run_is_a_start_for_another(lightning, released):
    options = ["--data.path=kitchen", "--trainer.max_epochs=1", "--model.learning_rate=0", "--json"]
    metrics = lightning("fit", "--init_from=gsir", *options).json
    assert metrics["test/r1"] == Run(Path("gsir")).metrics()["test/r1"]


def test_a_finished_row_of_a_table_is_kept(lightning, released):
    """Its folder is named here as 0.3.0 named it, by the settings and by its files' places and dates."""
    options = {"trainer.enable_checkpointing": False, "data.path": "kitchen"}
    records = (r.with_paths(lambda file: file_identity(Path(file))).record() for r in open_corpus("kitchen").recipes)
    name = digest(json.dumps([read_config("gsir"), options, digest(*records)], sort_keys=True))[:8]
    shutil.copytree("gsir", f"out/runs/ours-{name}/seed-0")
    Path("table.yaml").write_text("{title: T, scores: [r1], rows: [{name: ours, config: gsir}]}")
    outcome = lightning("reproduce", "table.yaml", "--data.path=kitchen", "--out=out", "--json")
    assert "0 of 1 runs to do" in outcome.err
    assert outcome.json["rows"][0]["mean"]["r1"] == Run(Path("gsir")).metrics()["test/r1"]
