"""The examples of docs/extending.md, run as they stand."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import forget_plugins
from toy import write_toy

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


@pytest.mark.parametrize(("name", "limit"), [("my_retriever", 40), ("my_generator", 40), ("my_format", 30)])
def test_the_examples_are_short(name, limit):
    assert len((EXAMPLES / f"{name}.py").read_text().splitlines()) < limit


def test_a_retriever_and_a_metric_from_files(lightning, tmp_path):
    plugins = ["--plugin", EXAMPLES / "my_retriever.py", "--plugin", EXAMPLES / "my_metric.py"]
    options = ["--model", "my_retriever", "--model.width=8", "--data.path", write_toy(tmp_path / "data")]
    metrics = lightning(
        "fit", "--config=gsir", *options, "--trainer.max_epochs=2", "--run_dir=run", "--json", *plugins
    ).json
    ranks = [json.loads(line)["rank"] for line in Path("run/predictions.jsonl").read_text().splitlines()]
    assert metrics["test/mrr"] == pytest.approx(100 * sum(1 / rank for rank in ranks) / len(ranks))
    forget_plugins()
    assert "If a plugin provides 'my_retriever'" in lightning("test", "--run_dir=run", code=2).err
    assert lightning("test", "--run_dir=run", "--json", *plugins).json["test/mrr"] == metrics["test/mrr"]


def test_a_file_that_a_plugin_leaves_open_is_whole_at_exit(tmp_path):
    (tmp_path / "logging_metric.py").write_text(
        "from lightning_gsir.registry import METRICS\n"
        "log = open('log.txt', 'w')\n"
        "log.write('kept')\n"
        "METRICS.register('logged')(lambda *anything: {})\n"
    )
    command = [sys.executable, "-m", "lightning_gsir", "test", "--run_dir=absent", "--plugin=logging_metric.py"]
    assert "absent" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert (tmp_path / "log.txt").read_text() == "kept"


def test_an_installed_plugin_works_beside_a_broken_one(tmp_path):
    site = tmp_path / "site"
    (record := site / "my_plugins-1.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: my-plugins\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[lightning_gsir.plugins]\nbad = no_such_module\nsteps = my_format\n")
    shutil.copy(EXAMPLES / "my_format.py", site)
    (tmp_path / "soup.steps").write_text("0|4.5|Cut the leek.\n5|9|Boil it.\n")
    command = [sys.executable, "-m", "lightning_gsir", "inspect", tmp_path, "--json"]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True, check=True
    )
    assert {"format": "steps_files", "steps": 2}.items() <= json.loads(done.stdout).items()
    assert done.stderr.count("The plugin 'bad' (no_such_module) is broken") == 1


def test_a_broken_plugin_that_the_user_names_is_an_error(lightning, tmp_path):
    (tmp_path / "bad.py").write_text("def (")
    for name in ("bad.py", "absent.py", "no_such_module"):
        assert f"The plugin {name} could not be imported" in lightning("list", "--plugin", name, code=2).err
    outcome = lightning("list", "--plugin", EXAMPLES / "my_format.py", "--json")
    assert outcome.json["readers"]["steps_files"] == "Steps as lines of start|end|text."
