"""Commands in a process with little memory, time or disk."""

import json
import resource
import subprocess
import sys

import pytest

from benchmarks import limits as jobs
from benchmarks.commands import measure
from lightning_gsir import limits

GIGABYTE = 2**30
STEP = {"text": "cut the leek"}
PAST_A_LIMIT = {
    "steps": lambda: {"steps": [STEP] * 100_000},
    "ingredients": lambda: {"ingredients": ["leek"] * 100_000},
    "text": lambda: {"steps": [{"text": "a" * 1_000_000}]},
    "words": lambda: {"graph": {"lines": [{"words": ["a"] * 500_000}]}},
    "line": lambda: {"title": "a" * 10 * limits.LINE_CHARACTERS},
}


def capped(*arguments, **caps):
    def cap():
        for name, most in ({"AS": GIGABYTE, "CPU": 20} | caps).items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))

    command = [sys.executable, "-m", "lightning_gsir", *map(str, arguments)]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)


@pytest.mark.parametrize("kind", PAST_A_LIMIT)
def test_a_recipe_past_a_limit_is_refused_within_the_caps(tmp_path, kind):
    (tmp_path / "recipes.jsonl").write_text(json.dumps({"id": "a"} | PAST_A_LIMIT[kind]()))
    outcome = capped("inspect", tmp_path)
    assert outcome.returncode == 2 and len(outcome.stderr) < 400
    assert "line 1" in outcome.stderr and ("limit" in outcome.stderr or "at most" in outcome.stderr)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "steps.csv").open("w") as file:
        file.truncate(2 * limits.TEXT_FILE_BYTES)  # sparse, so it takes no disk
    outcome = capped("inspect", tmp_path / "steps.csv")
    assert outcome.returncode == 2 and "larger than the limit" in outcome.stderr


def test_a_full_disk_leaves_no_file(tmp_path):
    (tmp_path / "recipes.jsonl").write_text(json.dumps({"id": "a", "steps": [STEP] * 500}))
    outcome = capped("convert", tmp_path / "recipes.jsonl", "--out", tmp_path / "out", FSIZE=4096)
    assert outcome.returncode == 2 and "File too large" in outcome.stderr
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("write", "size"),
    [(jobs.retriever, limits.CHANGES), (jobs.parser, limits.RECIPE_WORDS), (jobs.illustrate, limits.STEPS)],
)
def test_the_costliest_jobs_run_at_their_limits_in_4_gb(tmp_path, write, size):
    command = write(tmp_path, size).split() + ["--trainer.limit_train_batches=1"] * (write is jobs.retriever)
    megabytes = int(measure(["-m", "lightning_gsir", *command], tmp_path).split()[-2])
    assert megabytes < 4000
