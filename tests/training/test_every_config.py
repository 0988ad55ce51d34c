"""Every packaged config on two nodes, then its checkpoint on one process and on three."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
import torch
from lightning.fabric.plugins.environments.lightning import find_free_network_port
from tiny import TINY, tiny_options
from toy import tiny_fit, write_toy

from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.registry import MODULES
from lightning_gsir.runs.folder import Run
from lightning_gsir.training.configs import packaged, read_config

# Of the 6 training recipes the last batch has one, so a process has nothing to do. Plain gradient descent shows a
# wrongly scaled gradient, which Adam would hide.
SAME_EXPERIMENT = ["--data.batch_size=5", "--optimizer=SGD", "--optimizer.lr=0.1"]


def on_processes(each, commands, folder, nodes=1):
    """Each node is a torchrun of its own, on the loopback address."""
    trainer = [f"--trainer.devices={each}", f"--trainer.num_nodes={nodes}", "--trainer.accelerator=cpu"]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nnodes={nodes}", f"--nproc_per_node={each}"]
    launcher += [
        "--rdzv_backend=c10d",
        f"--rdzv_endpoint=127.0.0.1:{find_free_network_port()}",
        "--local_addr=127.0.0.1",
    ]
    script = [Path(__file__).with_name("run_commands.py"), json.dumps([[*map(str, c), *trainer] for c in commands])]
    run = partial(subprocess.run, cwd=folder, capture_output=True, text=True, timeout=1500)
    with ThreadPoolExecutor(nodes) as pool:
        done = list(pool.map(run, [[*launcher, *script]] * nodes))
    assert not any(node.returncode for node in done), "\n".join(node.stderr[-5000:] for node in done)


def write_few_steps(demo, folder):
    """For the large pretrained models, which read the pictures themselves."""
    recipes = open_corpus(demo).recipes
    bare = {"features": None, "changes": [], "graph": None}
    write_corpus([r.model_copy(update=bare | {"steps": r.steps[:2]}) for r in (recipes[0], *recipes[-2:])], folder)
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory, small_demo):
    """The demo has two test recipes, fewer than three processes; the toy's do not divide evenly among two."""
    folder = tmp_path_factory.mktemp("runs")
    few_steps = dict.fromkeys(("matcher", "vision_language"), write_few_steps(small_demo, folder / "few-steps"))
    shared = ["fit", "--data.eval_batch_size=1", "--data.path"]
    fits = [[*shared, few_steps.get(n, small_demo), *tiny_options(n), "--config=ddp", "--run_dir", n] for n in TINY]
    toy = tiny_fit(write_toy(folder / "toy"), "toy-run", *SAME_EXPERIMENT)
    tuned = tiny_fit(small_demo, "tuned", "--data.finetune=true", "--data.encoder=resnet18.a1_in1k", epochs=1)
    on_processes(1, [*fits, toy, [*tuned, "--trainer.limit_train_batches=1"]], folder, nodes=2)
    return folder


def test_every_config_and_module_is_covered():
    models = {name: read_config(name).get("model", {}).get("class_path") for name in packaged("configs")}
    assert {name for name, model in models.items() if model} == TINY.keys()
    assert set(models.values()) >= MODULES.built_in


def assert_same_results(tested, trained):
    assert tested.metrics().items() <= trained.metrics().items()
    assert tested.metrics()["synthetic"] and any(key.startswith("test/") for key in tested.metrics())
    assert (tested.path / "predictions.jsonl").read_text() == (trained.path / "predictions.jsonl").read_text()


@pytest.mark.parametrize("name", TINY)
def test_one_process_agrees_with_two(lightning, runs, name):
    lightning("test", "--run_dir", runs / name, "--out", "on-1")
    assert_same_results(Run(Path("on-1")), Run(runs / name))


@pytest.mark.slow
def test_three_processes_agree_with_one_and_two(lightning, runs, subtests):
    on_processes(3, [["test", "--run_dir", name, "--out", f"{name}-on-3"] for name in TINY], runs)
    for name in TINY:
        with subtests.test(name):
            lightning("test", "--run_dir", runs / name, "--out", f"{name}-on-1")
            on_1, on_3 = Run(Path(f"{name}-on-1")), Run(runs / f"{name}-on-3")
            assert on_1.metrics() == on_3.metrics()
            assert_same_results(on_3, Run(runs / name))


def test_two_nodes_train_the_same_weights_as_one(lightning, runs):
    lightning(*tiny_fit(runs / "toy", "alone", *SAME_EXPERIMENT))
    alone, shared = (Checkpoint.read(Run(path).last).weights for path in (Path("alone"), runs / "toy-run"))
    torch.testing.assert_close(alone, shared)


def test_an_encoder_is_fine_tuned_and_kept(lightning, runs):
    from lightning_gsir.features.names import load_encoder

    name, pretrained = next(load_encoder("resnet18.a1_in1k").network.named_parameters())
    change = (Checkpoint.read(runs / "tuned").weights[f"picture_encoder.{name}"] - pretrained).abs().max()
    assert 0 < change < 1e-3
    assert (
        lightning("test", "--run_dir", runs / "tuned", "--json").json.items() <= Run(runs / "tuned").metrics().items()
    )


@pytest.mark.slow
def test_lightnings_own_launcher_makes_one_run_and_prints_once(runs, tmp_path):
    arguments = [word for word in tiny_fit(runs / "toy", "", epochs=1) if not word.startswith("--run_dir")]
    command = [sys.executable, "-m", "lightning_gsir", *arguments, "--trainer.devices=2", "--trainer.accelerator=cpu"]
    done = subprocess.run([*command, "--json"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    [run] = (tmp_path / "runs/flow_retriever").iterdir()
    assert json.loads(done.stdout) == Run(run).metrics()


@pytest.mark.parametrize("name", ["gsir", "structure_aware", "flow_graph", "segmenter"])
def test_the_report_opens_offline(lightning, runs, browser, name):
    page = browser(lightning("report", runs / name, "--out", "page.html", "--json").json["page"])
    assert "synthetic" in page.inner_text("h2") and page.locator("figure.plot svg").count() == 1
    assert page.locator("section").count() >= 2
    assert page.locator("section svg" if name == "flow_graph" else "section img").count() >= 2
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
