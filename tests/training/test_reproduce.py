import csv
import gc
from statistics import fmean, stdev
from weakref import WeakSet

import pytest
import yaml
from lightning.pytorch import LightningModule
from toy import TINY_RETRIEVER, toy_records, write_toy

from lightning_gsir.runs.folder import Run
from lightning_gsir.training.configs import find, packaged
from lightning_gsir.training.experiment import Experiment

AWKWARD = "=50% | <b>_{x}"
EXPERIMENT = {
    "title": "A table",
    "scores": ["r1", "medr"],
    "folds": 2,
    "against": "plain",
    "options": {"trainer.max_epochs": 1},
    "rows": [
        {"name": "random", "control": "random"},
        {"name": "plain", "config": "retriever", "published": {"r1": 11.74}},
        {"name": AWKWARD, "config": "flow_retriever", "options": {"model.before": False}},
    ],
}


@pytest.fixture
def reproduce(lightning, tmp_path, monkeypatch):
    monkeypatch.setattr("lightning_gsir.training.reproduce.write_figures", lambda *_: {})  # they take most of the time
    (tmp_path / "table.yaml").write_text(yaml.safe_dump(EXPERIMENT))
    command = ["reproduce", "table.yaml", "--data.path", "data", "--out", "out", "--json", *TINY_RETRIEVER]
    return lambda *options, **expected: lightning(*command, *options, **expected)


def test_a_table_over_folds(reproduce, tmp_path):
    write_toy(tmp_path / "data", toy_records(splits=False))
    random, plain, other = reproduce().json["rows"]
    ranks = [Run(path).metrics()["test/medr"] for path in tmp_path.glob("out/runs/plain-*/fold-*")]
    assert (len(ranks), plain["mean"]["medr"], plain["deviation"]["medr"]) == (2, fmean(ranks), stdev(ranks))
    assert random["mean"]["medr"] == (35 / 2 + 1) / 2
    assert plain["difference"] is None and other["difference"][1] <= other["difference"][0] <= other["difference"][2]

    assert r"| =50% \| \<b\>\_{x} |" in (tmp_path / "out/table.md").read_text()
    assert r"=50\% $|$ $<$b$>$\_\{x\} &" in (tmp_path / "out/table.tex").read_text()
    rows = list(csv.DictReader((tmp_path / "out/table.csv").read_text().splitlines()))
    assert (rows[1]["r1_published"], rows[2]["row"]) == ("11.74", "'" + AWKWARD)


def test_given_splits_are_kept_and_only_new_cells_run(reproduce, tmp_path):
    write_toy(tmp_path / "data")
    assert "2 of 2 runs to do" in reproduce().err
    assert "2 of 4 runs to do" in reproduce("--seeds", 0, 1).err
    assert "2 of 2 runs to do" in reproduce("--model.margin", 0.2).err
    write_toy(tmp_path / "data", width=5)
    assert "2 of 2 runs to do" in reproduce().err
    assert "Did you mean 'model.margin'" in reproduce("--model.margn", 1, code=2).err


def test_no_model_outlives_its_cell(reproduce, tmp_path, monkeypatch):
    write_toy(tmp_path / "data")
    models, earlier = WeakSet(), []

    def count(model):
        earlier.append(len(models))
        models.add(model)

    monkeypatch.setattr(LightningModule, "on_fit_end", count)
    gc.disable()
    try:
        reproduce()
    finally:
        gc.enable()
    assert earlier == [0, 0]


@pytest.mark.slow
def test_cells_side_by_side_give_the_same_table(reproduce, tmp_path):
    write_toy(tmp_path / "data")
    together, in_turn = reproduce("--jobs", 2).json, reproduce("--out", "in_turn").json
    assert [row["mean"] for row in together["rows"]] == [row["mean"] for row in in_turn["rows"]]


@pytest.mark.parametrize("name", packaged("recipes"))
def test_the_packaged_experiments_are_sound(lightning, quick_demo, name, monkeypatch):
    """Every row's options reach its model and data module. Training them is left out."""
    assert all(find(row.config).is_file() for row in Experiment.read(name).rows if row.config)

    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("lightning_gsir.training.reproduce._run", stop)
    assert "runs to do" in lightning("reproduce", name, "--out", "out", "--jobs", 1, code=130).err


def test_official_folds_are_all_run_unless_one_is_chosen(reproduce, tmp_path):
    records = toy_records(splits=False)
    for number, record in enumerate(records):
        record["folds"] = ["test" if number % 3 == fold else "train" for fold in range(3)]
        record["split"] = record["folds"][0]
    write_toy(tmp_path / "data", records)
    assert [row["runs"] for row in reproduce().json["rows"]] == [3, 3, 3]
    assert [row["runs"] for row in reproduce("--data.fold", 1).json["rows"]] == [1, 1, 1]
