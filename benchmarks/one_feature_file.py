"""One epoch of the segmenter on generated features, as .npy files and as one HDF5 file. The argument is gigabytes."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from rich.console import Console

from lightning_gsir.cli.result import table
from lightning_gsir.files import write_json_lines

GIGABYTES = 2
ROWS, WIDTH, FPS, STEP_SECONDS = 2_400, 2_048, 4, 40  # ten minutes of a ResNet's features: 20 MB


def matrices(count):
    base = np.random.default_rng(0).random((ROWS, WIDTH), np.float32)
    return ((f"video-{number}", base + np.float32(number / count)) for number in range(count))


def write_npy(folder, count):
    (features := folder / "features").mkdir()
    for name, matrix in matrices(count):
        np.save(features / f"{name}.npy", matrix)
    return features


def write_hdf5(folder, count, **storage):
    with h5py.File(features := folder / "features.h5", "w") as file:
        for name, matrix in matrices(count):
            file.create_dataset(name, data=matrix, **storage)
    return features


def write_annotations(folder, count):
    steps = [{"start": start, "end": start + STEP_SECONDS} for start in range(0, ROWS // FPS, STEP_SECONDS)]
    record = {"synthetic": True, "duration": ROWS / FPS, "steps": steps}
    write_json_lines(folder / "recipes.jsonl", (record | {"id": f"video-{number}"} for number in range(count)))


def fit(folder, features, run):
    """CPU seconds, wall seconds, the peak of resident memory in GB (mapped pages count), and the validation loss."""
    command = [sys.executable, "-m", "lightning_gsir", "fit", "--config=segmenter", "--trainer.max_epochs=1"]
    command += ["--trainer.check_val_every_n_epoch=1", f"--data.path={folder}", f"--data.features={features}"]
    environment, start = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}, time.perf_counter()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, f"--run_dir={folder / run}"], env=environment, stdout=log, stderr=log)
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0, (folder / "log").read_text()
    loss = json.loads((folder / run / "metrics.json").read_text())["val/loss"]
    return used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss / 1e6, f"{loss:.6f}"


def measure(count):
    layouts = {".npy files": write_npy, "HDF5": write_hdf5, "HDF5 in chunks": partial(write_hdf5, chunks=True)}
    for name, write in layouts.items():
        with tempfile.TemporaryDirectory() as scratch:  # so that only one layout is on the disk at a time
            write_annotations(folder := Path(scratch), count)
            features = write(folder, count)
            for run in ("first", "second"):  # the first also hashes and checks every matrix
                yield name, run, *fit(folder, features, run)


if __name__ == "__main__":
    gigabytes = float(sys.argv[1]) if sys.argv[1:] else GIGABYTES
    count = round(gigabytes * 1e9 / (ROWS * WIDTH * 4))
    header = ["", "run", "CPU seconds", "wall seconds", "peak GB", "validation loss"]
    Console().print(table(f"{gigabytes:g} GB, {count:,} videos", header, list(measure(count))))
