"""A full disk, a cache that cannot be written, Ctrl-C, and `inspect` on faulty data."""

import errno
import json
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from forks import in_a_fork
from toy import tiny_fit, toy_records, write_toy
from videos import write_numbered

from lightning_gsir.runs.folder import Run

INTERRUPTED_SAVE = """
import os, signal, sys, torch
from lightning_gsir.cli.main import main

save = torch.save

class Interrupted:
    def __init__(self, file):
        self.file, self.flush, self.writes = file, file.flush, 0

    def write(self, data):
        self.writes += 1
        if self.writes == 9:
            os.kill(os.getpid(), signal.SIGINT)
        return self.file.write(data)

signal.signal(signal.SIGINT, signal.default_int_handler)
torch.save = lambda value, file: save(value, Interrupted(file))
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def data(tmp_path):
    return write_toy(tmp_path / "data")


def test_ctrl_c_within_a_save_exits_with_130_and_the_run_goes_on(lightning, data):
    done = in_a_fork(INTERRUPTED_SAVE, *tiny_fit(data, "run"))
    assert done.returncode == 128 + signal.SIGINT and "disk" not in done.stderr and "Traceback" not in done.stderr
    lightning("fit", "--resume=true", "--run_dir=run")
    assert Run(Path("run")).finished


def test_a_full_disk_in_a_checkpoint_is_named(lightning, data, monkeypatch):
    opened = Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: opened(Path("/dev/full") if path.suffix == ".ckpt" else path, *a, **k)
    )
    last_line = lightning(*tiny_fit(data, "run"), code=2).err.splitlines()[-1]
    assert "best.ckpt: No space left on device. The disk is full" in last_line


def test_a_full_disk_under_numpy_is_named(lightning, monkeypatch):
    def short_write(*_):
        raise OSError("4096 requested and 0 written")

    monkeypatch.setattr(np, "save", short_write)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    error = lightning(
        "extract", write_numbered(Path("a.mp4")), "--encoder=pixels", "--cache=c", "--out=out", code=2
    ).err
    assert f".npy: {os.strerror(errno.ENOSPC)}. The disk is full" in error.splitlines()[-1]


def test_a_home_that_cannot_be_written_stops_only_what_needs_the_cache(lightning, data, monkeypatch):
    Path("home").touch()  # no folder can be made in a file, even by root
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("home/.cache").resolve()))
    [message] = lightning("inspect", "demo", code=2).err.splitlines()
    assert "set XDG_CACHE_HOME" in message
    lightning(*tiny_fit(data, "run"))


@pytest.mark.parametrize("options", [["--config=empty.yaml"], ["--data.path="]])
def test_an_empty_path_is_named(lightning, options):
    Path("empty.yaml").write_text("data:\n  init_args:\n    path:\n")
    assert "path is empty" in lightning("fit", "--config=gsir", *options, code=2).err


FAULTS = {
    "outside the video": lambda records, _: records[3]["changes"][0].update(after=99),
    "no split is given": lambda records, _: records[3].pop("split"),
    "two encoders": lambda records, _: records[3]["features"].update(encoder="toy/two"),
    "in one split": lambda records, _: records[0].update(features=records[3]["features"]),
    "no such feature file": lambda _, file: file.unlink(),
    "NaN": lambda _, file: np.save(file, np.full((12, 6), np.nan)),
    "two widths": lambda _, file: np.save(file, np.ones((12, 7))),
    "cut short": lambda _, file: file.write_bytes(file.read_bytes()[:200]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_inspect_refuses_what_fit_refuses(lightning, data, fault):
    FAULTS[fault](records := toy_records(), data / "features/3.npy")
    (data / "recipes.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert fault in lightning("inspect", data, code=2).err
    assert fault in lightning(*tiny_fit(data, "run"), code=2).err


def test_inspect_checks_times_against_a_video_and_passes_annotations_without_pictures(lightning, data):
    shutil.rmtree(data / "features")
    assert len(lightning("inspect", data, "--json").json["missing_files"]) == 10
    Path("one.jsonl").write_text(json.dumps({"id": "a", "video": "a.mp4", "steps": [{"start": 0, "end": 99}]}))
    lightning("inspect", "one.jsonl")
    write_numbered(Path("a.mp4"))
    assert "outside the video" in lightning("inspect", "one.jsonl", code=2).err


def test_an_animation_is_a_video_to_extract(lightning):
    from PIL import Image

    first, *others = (Image.new("RGB", (16, 16), (30 * number, 0, 0)) for number in range(8))
    first.save("ramp.gif", save_all=True, append_images=others, duration=500)
    lightning("extract", "ramp.gif", "--encoder=pixels", "--out=out")
    assert np.load("out/features/ramp.npy").shape == (8, 768)
