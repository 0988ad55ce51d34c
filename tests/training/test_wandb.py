import json
import os
from pathlib import Path

import pytest
import yaml
from tiny import tiny_options
from toy import tiny_fit, write_toy

from lightning_gsir.training.configs import find, read_config
from lightning_gsir.training.lightning_cli import Setup


@pytest.fixture
def wandb(tmp_path, monkeypatch):
    """The real client, with nobody logged in and its folders in the test's."""
    import wandb

    monkeypatch.setattr(os, "environ", {k: v for k, v in os.environ.items() if not k.startswith("WANDB_")})
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "NETRC"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    yield wandb
    wandb.teardown()


def written(folder):
    """The bytes of an offline run's log, and its tables by name."""
    [run] = folder.glob("wandb/offline-run-*")
    tables = {path.name.rsplit("_", 2)[0]: json.loads(path.read_text()) for path in run.rglob("*.table.json")}
    return next(run.glob("*.wandb")).read_bytes(), tables


def test_a_retriever_logs_scores_pictures_and_its_checkpoint(lightning, wandb, small_demo, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "offline")
    overlay = ["--config=wandb", "--trainer.logger.log_model=true"]
    metrics = lightning(*tiny_fit(small_demo, "run", *overlay), "--json").json
    log, tables = written(tmp_path)
    for expected in (
        "train/loss",
        "val/r1",
        "test/cosine/r1",
        str(metrics["test/random/r1"]),
        "flow_retriever",
        "best.ckpt",
    ):
        assert expected.encode() in log
    table = tables["retrieved_pictures"]
    ranks = [json.loads(line)["rank"] for line in Path("run/predictions.jsonl").read_text().splitlines()]
    assert [row[table["columns"].index("rank")] for row in table["data"]] == sorted(ranks, reverse=True)
    assert (tmp_path / "run/metrics.csv").is_file()


def test_a_generator_logs_recipes_and_structures(lightning, wandb, small_demo, tmp_path):
    lightning(
        "fit",
        *tiny_options("structure_aware"),
        "--config=wandb",
        "--trainer.logger.offline=true",
        "--data.path",
        small_demo,
    )
    log, tables = written(tmp_path)
    assert b"test/cider" in log and b"best.ckpt" not in log
    last_recipe = json.loads((small_demo / "recipes.jsonl").read_text().splitlines()[-1])
    assert tables["generated_recipes"]["data"][-1][-1].startswith(last_recipe["steps"][-1]["text"])
    assert last_recipe["id"] in [row[0] for row in tables["structures"]["data"]]


def test_nobody_logged_in_is_a_message_and_no_prompt(lightning, wandb, tmp_path):
    assert "wandb login" in lightning(*tiny_fit(write_toy(tmp_path / "data"), "run", "--config=wandb"), code=2).err


def test_a_run_that_is_already_open_is_used(lightning, wandb, tmp_path):
    opened = wandb.init(mode="offline")
    lightning(*tiny_fit(write_toy(tmp_path / "data"), "run", "--config=wandb"))
    assert opened.config["model"]["class_path"] == "flow_retriever"


def test_a_resumed_run_keeps_its_id_and_each_cell_of_a_table_has_its_own(lightning, wandb, tmp_path, monkeypatch):
    def ids():
        return [path.name.split("-")[3] for path in tmp_path.glob("wandb/offline-run-*")]

    monkeypatch.setenv("WANDB_MODE", "offline")
    lightning(*tiny_fit(write_toy(tmp_path / "data"), "run", "--config=wandb"))
    lightning("fit", "--resume=true", "--run_dir=run", "--trainer.max_epochs=3")
    assert set(ids()) == {Path("run/wandb_id.txt").read_text()}
    Path("table.yaml").write_text("{title: T, scores: [r1], seeds: [0, 1], rows: [{name: ours, config: gsir}]}")
    lightning("reproduce", "table.yaml", "--out=table", "--config=wandb", "--data.path=data", "--trainer.max_epochs=1")
    assert len(set(ids())) == 3


def test_the_sweep_sets_options_that_exist():
    sweep = yaml.safe_load((find("gsir").parent / "sweeps/gsir.yaml").read_text())
    setup = Setup([read_config("gsir")], [f"--{name}=4" for name in sweep["parameters"]])
    assert setup.datamodule.batch_size == 4 and sweep["metric"]["name"].startswith("val/")
