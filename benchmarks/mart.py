"""Whole epochs of `lightning fit`, and decoding, at MART's published size, beside the public MART.

The steps and sentences are YouCook2's if --youcook2 names its annotations, and else generated. Features are random.
"""

import argparse
import json
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import torch
from rich.console import Console
from torch.utils.flop_counter import FlopCounterMode

from benchmarks._corpus import write_generated
from benchmarks._public_mart import PublicMart
from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import table
from lightning_gsir.datamodules.procedure import ProcedureData
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.nn.kernels import linear
from lightning_gsir.pipelines.predictor import load
from lightning_gsir.runs.folder import Run
from lightning_gsir.text.tokenizers import EOS
from lightning_gsir.training.commands import fit_configs as fit

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ON_GPU = DEVICE.type == "cuda"
PRECISIONS = {"fp32": "32-true", "bf16": "bf16-mixed"}


def write_youcook2(annotations, folder, videos, width=3072):
    """Some of the training and validation videos, in densecap's layout."""
    folder.mkdir()
    (folder / "yc2_duration_frame.csv").write_bytes((annotations / "yc2_duration_frame.csv").read_bytes())
    noise = np.random.default_rng(0).random((2400, width), np.float32)
    for split in "train", "val":
        name = f"yc2_{split}_anet_format.json"
        entries = list(json.loads((annotations / name).read_text()).items())
        chosen = dict(Random(0).sample(entries, min(videos, len(entries))))
        (folder / name).write_text(json.dumps(chosen))
        for video, entry in chosen.items():
            rows = noise[: int(2 * entry["duration"])] + Random(video).random()  # copies may not be in two splits
            np.save(folder / f"{video[-11:]}_resnet.npy", rows[:, : width * 2 // 3])
            np.save(folder / f"{video[-11:]}_bn.npy", rows[:, width * 2 // 3 :])


def seconds(function, precision="fp32"):
    with torch.autocast(DEVICE.type, torch.bfloat16, enabled=precision == "bf16"):
        start = time.perf_counter()
        function()
        torch.ones(1, device=DEVICE).item()  # waits for a GPU
        return time.perf_counter() - start


def peak_flops(precision):
    """Of the bare product of a batch's rows with a layer's weights, by the fastest library."""
    x, weight = (torch.randn(rows, 768, device=DEVICE) for rows in (6000, 768))
    x, weight = (x.bfloat16(), weight.bfloat16()) if precision == "bf16" else (x, weight)
    return 2 * len(x) * weight.numel() / min(seconds(partial(linear, x, weight)) for _ in range(20))


def training_flops(module, batches):
    with FlopCounterMode(display=False) as counter:
        for batch in batches:
            module.train().loss(batch.to(DEVICE)).backward()
    return counter.get_total_flops()


def best_seconds(function, precision):
    """A GPU's first calls load, compile and record its kernels."""
    return min(seconds(function, precision) for _ in range(4 if ON_GPU else 1))


def measure(config, precision, fast, folder, recipes, decoded):
    """The first epoch's seconds; then videos trained a second, the share of the peak, and videos decoded a second."""
    run = folder / f"{config}-{precision}-{fast}"
    options = [f"--data.path={folder / 'data'}", "--data.ingredients=none", f"--model.compiled={fast}"]
    options += [f"--trainer.max_epochs={6 if fast else 3 if ON_GPU else 2}", "--trainer.enable_checkpointing=false"]
    options += [f"--trainer.precision={PRECISIONS[precision]}", "--trainer.limit_test_batches=1"]
    fit([config], [*options, *["--data.eval_batch_size=2"] * (not ON_GPU)], run)
    first, *later = (epoch["seconds"] for epoch in Run(run).curves())
    speed = len(recipes) / np.mean(later)

    trained = load(run)
    module, data = trained.module, trained.data(recipes)
    batches = [data.collate(recipes[i : i + 16], True) for i in range(0, min(32, len(recipes)), 16)]
    flops = training_flops(module, batches) / sum(len(batch.shown) for batch in batches)

    module.eval().compiled = fast
    module.network.head.vocab.bias.data[EOS] = -1e4  # like the public code, write all 22 tokens
    batches = [batch.to(DEVICE) for batch in trained.data(decoded, eval_batch_size=None).predict_dataloader()]
    decoding = best_seconds(lambda: [module.predict_step(batch) for batch in batches], precision)
    whole = seconds(partial(trained.predict, decoded, eval_batch_size=None))
    return [first, speed, 100 * speed * flops / peak_flops(precision), len(decoded) / decoding, len(decoded) / whole]


def measure_public(checkout, precision, folder, recipes):
    """At its best: one batch already in memory, and no anomaly detection."""
    data = ProcedureData(folder / "data", ingredients="none")
    data.setup("fit")
    public, count = PublicMart(checkout, len(data.tokenizer), DEVICE), min(len(recipes), 256 if ON_GPU else 2)
    warming, timed, decoded = (public.padded(data.collate(recipes[:n], True)) for n in (1, 16, count))
    seconds(partial(public.train_step, warming), precision)
    training = best_seconds(partial(public.train_step, timed), precision)
    return [None, 16 / training, None, count / seconds(partial(public.decode, decoded), precision), None]


if __name__ == "__main__":
    import_lightning()  # the process is set up as under `lightning fit`
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--youcook2", type=Path, help="A folder with MART's annotation and duration files.")
    parser.add_argument("--videos", type=int, default=64, help="To train on and to decode; YouCook2 has 1333.")
    parser.add_argument("--public", type=Path, help="A checkout of jayleicn/recurrent-transformer; needs easydict.")
    parser.add_argument("--configs", nargs="+", default=["mart"], help="Also transformer_xl and structure_aware.")
    parser.add_argument("--precisions", nargs="+", default=list(PRECISIONS), choices=PRECISIONS)
    parser.add_argument("--paths", nargs="+", default=["eager", *["fast"] * ON_GPU], choices=["eager", "fast"])
    args = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        if args.youcook2:
            write_youcook2(args.youcook2, Path(scratch, "data"), args.videos)
        else:
            write_generated(Path(scratch, "data"), args.videos * 10 // 9, steps=8, width=3072, rows_a_step=38)
        corpus = open_corpus(Path(scratch, "data")).recipes
        recipes = [recipe for recipe in corpus if recipe.split == "train"]
        decoded = [recipe for recipe in corpus if recipe.split == "val"] or recipes
        for precision in args.precisions:
            for config, path in product(args.configs, args.paths):
                figures = measure(config, precision, path == "fast", Path(scratch), recipes, decoded)
                rows.append([config, f"{precision}, {path}", *figures])
            if args.public:
                rows.append(["public MART", precision, *measure_public(args.public, precision, Path(scratch), recipes)])
    header = ["model", "run", "first epoch, s", "trained a second", "% of peak", "decoded a second", "with reading"]
    where = torch.cuda.get_device_name() if ON_GPU else f"{torch.get_num_threads()} CPU threads"
    Console().print(
        table(f"Videos on {where}", header, [[f"{x:.4g}" if isinstance(x, float) else x for x in r] for r in rows])
    )
