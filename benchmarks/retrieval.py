"""Ranking beside the bare matrix product, and where the paper's retrievers spend a training step at their real size."""

import argparse
import resource
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import ClassVar

import torch
from lightning.pytorch import Callback
from rich.console import Console

from benchmarks._corpus import write_generated
from benchmarks._timing import seconds_of
from lightning_gsir.cli.process import tune_process
from lightning_gsir.cli.result import table
from lightning_gsir.metrics.retrieval import rank
from lightning_gsir.registry import CALLBACKS
from lightning_gsir.training.commands import fit_configs as fit
from lightning_gsir.training.experiment import Experiment
from lightning_gsir.training.reproduce import reproduce

LSTM_PRODUCTS = ("aten::mkldnn_rnn_layer", "aten::mkldnn_rnn_layer_backward")
PRODUCTS = ("aten::mm", "aten::addmm", "aten::bmm", "mkldnn::_linear_pointwise", *LSTM_PRODUCTS)


def best_of_three(function):
    return min(seconds_of(function) for _ in range(3))


def ranking(width):
    queries, gallery = (torch.randn(count, width).div_(width**0.5) for count in (10_000, 100_000))
    answers, scores = torch.randint(100_000, (10_000,)), torch.empty(500, 100_000)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ours = best_of_three(lambda: rank(queries, gallery, answers))
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024
    bare = best_of_three(lambda: [torch.mm(block, gallery.T, out=scores) for block in queries.split(500)])
    return width, ours, bare, 100 * bare / ours, megabytes


@CALLBACKS.register("profile_steps")
class ProfileSteps(Callback):
    """After the first epoch it profiles every other step. The steps between show the time without the profiler."""

    seconds: ClassVar[dict[str, list[float]]] = defaultdict(list)

    def on_train_batch_start(self, trainer, *_):
        self.profile = None
        if trainer.current_epoch and trainer.global_step % 2:
            self.profile = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU])
            self.profile.start()
        self.started = time.perf_counter()

    def on_train_batch_end(self, trainer, *_):
        if trainer.current_epoch:
            self.seconds["profiled" if self.profile else "plain"].append(time.perf_counter() - self.started)
        if self.profile:
            self.profile.stop()
            events = (event for event in self.profile.key_averages() if event.key in (*PRODUCTS, "aten::_fused_adamw_"))
            self.seconds["products"].append(sum(event.self_cpu_time_total for event in events) / 1e6)


def training(config, folder):
    ProfileSteps.seconds.clear()
    options = [f"--data.path={folder / 'data'}", "--trainer.max_epochs=5", "--trainer.enable_checkpointing=false"]
    fit([config, folder / "profile.yaml"], options, folder / config)
    plain, profiled, products = (median(ProfileSteps.seconds[name]) for name in ("plain", "profiled", "products"))
    return config, 1000 * plain, 100 * products / plain, 100 * products / profiled


def table_3(epochs, folder):
    """Seconds for five models on ten folds."""
    data = write_generated(folder / "folds", recipes=200, steps=19, width=2048, splits=False)
    options = {"data.path": str(data), "trainer.max_epochs": epochs}
    return seconds_of(lambda: reproduce(Experiment.read("gsir_table3"), folder / "table", options))


if __name__ == "__main__":
    tune_process()  # as the command line does
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table-epochs", type=int, default=100 * torch.cuda.is_available(), help="0 skips table 3.")
    epochs = parser.parse_args().table_epochs
    header = ["width", "ranking, s", "bare product, s", "speed, % of the product's", "further memory, MB"]
    Console().print(table("10,000 queries in a gallery of 100,000", header, [ranking(128)]))
    with tempfile.TemporaryDirectory() as scratch:
        write_generated(Path(scratch, "data"), recipes=200, steps=18, width=2048)
        Path(scratch, "profile.yaml").write_text("trainer: {callbacks: [{class_path: profile_steps}]}")
        rows = [training(config, Path(scratch)) for config in ("retriever", "flow_retriever")]
    header = ["config", "step, ms", "% in products and the optimiser", "% with the profiler's own time"]
    Console().print(table("200 generated recipes, 3,600 changes, 2,048-wide features", header, rows))
    if epochs:
        with tempfile.TemporaryDirectory() as scratch:
            print(f"Table 3 on 3,800 generated changes, {epochs} epochs: {table_3(epochs, Path(scratch)):.0f} s")
