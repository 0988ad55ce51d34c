"""Two processes, under a plain `Trainer`, against one."""

import os
import subprocess
import sys
from pathlib import Path
from runpy import run_path

import pytest
import torch
from tiny import TRAINABLE
from toy import tiny_fit, write_toy

from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus

SCRIPT = Path(__file__).with_name("on_two_processes.py")
QUICK = ["gsir", "procedure", "mart", "segmenter"]
CASES = [
    ("auto", QUICK),
    pytest.param("auto", [name for name in TRAINABLE if name not in QUICK], marks=pytest.mark.slow),
    pytest.param("ddp_spawn", ["procedure"], marks=pytest.mark.slow),
]


@pytest.mark.parametrize(("strategy", "configs"), CASES)
def test_the_gradient_is_the_whole_batchs_and_each_recipe_is_scored_once(
    small_demo, tmp_path, monkeypatch, subtests, strategy, configs
):
    monkeypatch.chdir(tmp_path)
    recipes = open_corpus(small_demo).recipes
    recipes[-3].split = "test"  # three test recipes do not divide among two processes
    write_corpus(recipes, tmp_path / "corpus")
    command = [sys.executable, SCRIPT, tmp_path / "corpus", strategy, *configs]
    environment = os.environ | {"PYTHONPATH": str(SCRIPT.parents[1])}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr[-5000:]
    for config in configs:
        with subtests.test(config):
            compare_with_one_process(config, strategy)


def compare_with_one_process(config, strategy):
    run_path(str(SCRIPT))["run"](config, "corpus", "alone")
    alone, shared = (torch.load(f"{config}-{name}.pt") for name in ("alone", strategy))
    assert len(alone) == len(shared) == 4
    for ours, theirs in zip(alone, shared, strict=True):
        size = max(gradient.abs().max() for gradient in ours.values())
        torch.testing.assert_close(theirs, ours, rtol=1e-3, atol=1e-4 * size)
    (scores, ids), (shared_scores, first_ids) = (torch.load(f"{config}-{n}-scores-0.pt") for n in ("alone", strategy))
    assert shared_scores == pytest.approx(scores, rel=1e-4)
    if strategy == "auto":
        assert len(ids) == 3 and sorted(first_ids + torch.load(f"{config}-auto-scores-1.pt")[1]) == sorted(ids)


@pytest.mark.slow
def test_the_command_line_spawns_too(lightning, tmp_path):
    alone = lightning(*tiny_fit(write_toy(tmp_path / "data"), "alone"), "--json").json
    options = ["--trainer.strategy=ddp_spawn", "--trainer.devices=2", "--trainer.accelerator=cpu", "--json"]
    command = [sys.executable, "-m", "lightning_gsir", *tiny_fit("data", "spawned"), *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-5000:]
    assert lightning("test", "--run_dir=spawned", "--json").json["test/medr"] == alone["test/medr"]
    assert Path("spawned/predictions.jsonl").read_text() == Path("alone/predictions.jsonl").read_text()
