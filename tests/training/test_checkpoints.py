import os
import shutil
import signal

import pytest
import torch
import yaml
from forks import in_a_fork
from toy import tiny_fit, toy_records, write_toy

from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.modules.retriever.joint_embedding import FlowRetriever
from lightning_gsir.runs.folder import Run

# Kills the process in the middle of writing its nth checkpoint.
KILLER = """
import os, signal, sys, torch
from lightning_gsir.cli.main import main

saves, save = iter(range(int(sys.argv[1]), -1, -1)), torch.save

def save_or_die(value, file):
    if next(saves) == 0:
        file.write(b"half a checkpoint")
        file.flush()
        os.kill(os.getpid(), signal.SIGKILL)
    save(value, file)

torch.save = save_or_die
main(sys.argv[2:])
"""
SCHEDULE = ["--model.schedule=cosine", "--model.average_decay=0.9", "--data.batch_size=2"]


@pytest.fixture
def run(lightning, tmp_path):
    lightning(*tiny_fit(write_toy(tmp_path / "data"), "run", *SCHEDULE, epochs=5))
    return Run(tmp_path / "run")


def edit(path, change):
    saved = torch.load(path, weights_only=True)
    change(saved)
    torch.save(saved, path)


@pytest.mark.parametrize("saves", [0, 5])
def test_a_run_killed_in_a_save_ends_like_an_unbroken_one(lightning, run, tmp_path, saves):
    done = in_a_fork(KILLER, saves, *tiny_fit("data", "killed", *SCHEDULE, epochs=5))
    assert done.returncode == -signal.SIGKILL
    killed = Run(tmp_path / "killed")
    assert not killed.finished and killed.last.is_file() == (saves > 0)
    lightning("fit", "--resume", "true", "--run_dir", "killed")
    for ours, theirs in ((killed.last, run.last), (killed.best, run.best)):
        torch.testing.assert_close(Checkpoint.read(ours).weights, Checkpoint.read(theirs).weights, rtol=0, atol=0)
    assert killed.metrics() == run.metrics()
    assert [e["train/loss"] for e in killed.curves()] == [e["train/loss"] for e in run.curves()]
    assert sorted(path.name for path in killed.last.parent.iterdir()) == ["best.ckpt", "last.ckpt"]


def test_a_finished_run_can_be_trained_longer_but_not_changed(lightning, run):
    metrics = run.metrics()
    assert lightning("fit", "--resume", "true", "--run_dir", "run", "--json").json == metrics
    lightning("fit", "--ckpt_path", run.last, "--trainer.max_epochs=6")
    assert [epoch["epoch"] for epoch in run.curves()] == list(range(6))
    refusal = lightning("fit", "--resume", "true", "--run_dir", "run", "--model.margin=1", code=2).err
    assert "model.margin = 0.1" in refusal


def test_an_overlay_on_a_resumed_run_is_applied_or_refused(lightning, run, tmp_path):
    (tmp_path / "longer.yaml").write_text("trainer: {max_epochs: 7}")
    (tmp_path / "other.yaml").write_text("model: {margin: 1}")
    resume = ["fit", "--resume=true", "--run_dir=run", "--config=flow_retriever"]
    assert "model.margin = 0.1" in lightning(*resume, "--config=other.yaml", code=2).err
    lightning(*resume, "--config=longer.yaml")
    assert len(run.curves()) == 7


def test_a_checkpoint_alone_predicts_elsewhere(lightning, run, tmp_path):
    expected = run.metrics()["test/medr"]
    shutil.move(run.best, "alone.ckpt")
    shutil.rmtree(run.path)
    shutil.move("data", "moved")
    assert lightning("test", "--ckpt_path=alone.ckpt", "--data.path=moved", "--json").json["test/medr"] == expected
    assert FlowRetriever.load_from_checkpoint("alone.ckpt", weights_only=True).spec["encoder"] == "toy/one"


def test_init_from_keeps_the_weights_and_adds_new_words(lightning, run, tmp_path):
    other = write_toy(tmp_path / "other", toy_records(foods=("fig", "yam")))
    lightning(*tiny_fit(other, "next", "--init_from", run.path, "--model.learning_rate=0", epochs=1))
    old, new = Checkpoint.read(run.path), Checkpoint.read("next")
    assert new.spec["tokenizer"]["vocabulary"] == [*old.spec["tokenizer"]["vocabulary"], "fig", "yam"]
    torch.testing.assert_close({name: new.weights[name][: len(own)] for name, own in old.weights.items()}, old.weights)
    wider = tiny_fit(other, "wider", "--init_from", run.path, "--model.joint_width=9")
    assert "do not fit" in lightning(*wider, code=2).err


def test_features_of_another_encoder_are_refused(lightning, run, tmp_path):
    records = [record | {"features": record["features"] | {"encoder": "toy/two"}} for record in toy_records()]
    error = lightning("test", "--run_dir=run", "--data.path", write_toy(tmp_path / "other", records), code=2).err
    assert "toy/one" in error and "toy/two" in error


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("trace",)


@pytest.fixture
def stranger(tmp_path, monkeypatch):
    """A module on the path that leaves a trace if it is ever imported."""
    (tmp_path / "stranger.py").write_text("import os\nos.mkdir('trace')\nclass Thing: ...")
    monkeypatch.syspath_prepend(tmp_path)
    yield {"class_path": "stranger.Thing"}
    assert not (tmp_path / "trace").exists()


def test_a_strangers_checkpoint_runs_no_code(lightning, run, stranger):
    edit(run.best, lambda saved: saved["hyper_parameters"]["spec"].update(extra=stranger))
    assert "test/r1" in lightning("test", "--run_dir=run").out
    edit(run.best, lambda saved: saved["lightning_gsir"]["config"]["model"].update(stranger))
    assert "If a plugin provides 'stranger.Thing'" in lightning("test", "--run_dir=run", code=2).err
    edit(run.best, lambda saved: saved.update(extra=MakesAFolder()))
    assert "not a checkpoint of lightning-gsir" in lightning("test", "--run_dir=run", code=2).err


@pytest.mark.parametrize(
    "trainer",
    [
        {"callbacks": [{"class_path": "stranger.Thing"}]},
        {"logger": "stranger.Thing"},
        {"logger": "{class_path: stranger.Thing}"},
        {"callbacks": [{"class_path": "LambdaCallback", "init_args": {"setup": "stranger.Thing"}}]},
    ],
)
def test_a_config_names_only_registered_classes_and_lightnings_own(lightning, stranger, tmp_path, trainer):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"model": "retriever", "trainer": trainer}))
    assert "neither registered nor" in lightning("fit", "--resume=true", "--run_dir=.", code=2).err


def test_a_checkpoint_of_a_later_format_asks_for_an_upgrade(lightning, run):
    edit(run.best, lambda saved: saved["lightning_gsir"].update(format=99, release="9.0"))
    assert "lightning-gsir 9.0. Upgrade" in lightning("test", "--run_dir=run", code=2).err
