"""Under SLURM's and torchrun's variables."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
from lightning.pytorch.utilities.exceptions import SIGTERMException
from tiny import plain_trainer, tiny_model_and_data
from toy import tiny_fit, write_toy

from lightning_gsir.console import is_first_process
from lightning_gsir.errors import UserError
from lightning_gsir.launchers import Launch, launch
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.pipelines import shares
from lightning_gsir.training import cluster
from lightning_gsir.training.fit import make_trainer

TORCHRUN = {"RANK": 0, "LOCAL_RANK": 0, "WORLD_SIZE": 4, "LOCAL_WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": "a"}


@pytest.fixture
def job(monkeypatch):
    """Makes this process the first task of a step of a batch job. A variable that is given as None is left out."""
    monkeypatch.setattr(os, "environ", os.environ.copy())  # Lightning sets variables too

    def enter(others=(), **slurm):
        usual = {"JOB_ID": 7, "STEP_ID": 0, "NTASKS": 1, "NNODES": 1, "PROCID": 0, "LOCALID": 0, "NODEID": 0}
        variables = {f"SLURM_{name}": value for name, value in (usual | slurm).items()} | dict(others)
        os.environ.update({name: str(v) for name, v in variables.items() if v is not None}, ENVIRONMENT="BATCH")

    return enter


def test_a_requeued_jobs_leftover_checkpoint_is_never_loaded(lightning, tmp_path, job):
    toy = write_toy(tmp_path / "toy")
    expected = lightning(*tiny_fit(toy, "clean"), "--json").json
    lightning(*tiny_fit(toy, "other", "--seed_everything=5", epochs=1))
    shutil.copy("other/checkpoints/last.ckpt", "hpc_ckpt_1.ckpt")
    job(NTASKS_PER_NODE=1)
    assert lightning(*tiny_fit(toy, "later"), "--json").json == expected
    assert lightning("test", "--run_dir", "clean", "--json").json.items() <= expected.items()


@pytest.mark.parametrize(("array", "requeued"), [({}, "7"), ({"ARRAY_JOB_ID": 5, "ARRAY_TASK_ID": 2}, "5_2")])
def test_a_signalled_job_is_requeued_leaves_nothing_and_resumes(lightning, tmp_path, monkeypatch, job, array, requeued):
    def signal_in_the_second_epoch(module, *_):
        if module.current_epoch == 1 and "SLURM_RESTART_COUNT" not in os.environ:
            signal.raise_signal(signal.SIGUSR1)

    expected = lightning(*tiny_fit(write_toy(tmp_path / "toy"), "whole", epochs=3), "--json").json
    job(**array)
    monkeypatch.setattr(RecipeModule, "on_train_batch_start", signal_in_the_second_epoch)
    scontrol = Mock(side_effect=lambda *_, **__: signal.raise_signal(signal.SIGTERM))
    monkeypatch.setattr("lightning_gsir.training.cluster.subprocess", Mock(run=scontrol))
    with pytest.raises(SystemExit) as stopped:
        lightning(*tiny_fit("toy", "run", epochs=3))
    assert stopped.value.code == 143 and scontrol.call_args.args == (["scontrol", "requeue", requeued],)
    job(RESTART_COUNT=1)
    assert lightning(*tiny_fit("toy", "run", epochs=3), "--json").json == expected
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "toy", "whole"]
    assert not list(tmp_path.rglob("hpc_ckpt*"))
    assert signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL


@pytest.mark.parametrize(("parent", "requeues"), [(None, 1), ("reproduce", 0)])
def test_a_worker_leaves_the_requeuing_to_its_parent(job, monkeypatch, parent, requeues):
    job()
    monkeypatch.setattr(cluster, "parent_process", lambda: parent)
    monkeypatch.setattr(cluster, "_requeue", requeue := Mock())
    with cluster.requeuing():
        signal.raise_signal(signal.SIGUSR1)
    assert requeue.call_count == requeues


KILLED_PARENT = """
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from lightning_gsir.launchers import end_with_parent

pool = ProcessPoolExecutor(1, get_context("spawn"), end_with_parent)
print(pool.submit(abs, -1).result(), flush=True)
os._exit(0)
"""


def test_a_worker_ends_with_its_parent():
    """Its output stays open for as long as it lives."""
    assert subprocess.run([sys.executable, "-c", KILLED_PARENT], capture_output=True, timeout=120).stdout == b"1\n"


def test_a_requeued_job_finds_its_own_numbered_run(lightning, tmp_path, monkeypatch, job):
    def runs_after(*options):
        lightning(*(word for word in tiny_fit("toy", "", *options, epochs=1) if word != "--run_dir="))
        return len(list(Path("runs/flow_retriever").iterdir()))

    write_toy(tmp_path / "toy")
    job()
    assert runs_after() == 1
    job(RESTART_COUNT=1)
    with monkeypatch.context() as patch:
        patch.setattr(RecipeModule, "on_train_batch_start", lambda *_: pytest.fail("it trained again"))
        assert runs_after() == 1
    assert runs_after("--seed_everything=1") == 2
    job(JOB_ID=8)
    assert runs_after() == 3


@pytest.mark.parametrize(
    "slurm", [{}, {"NTASKS_PER_NODE": 1}, {"NTASKS": 4, "STEP_ID": None}, {"NTASKS": 4, "PTY_PORT": 1}]
)
def test_a_process_that_is_alone_starts_one_for_each_device(job, slurm):
    job(**slurm)
    strategy = make_trainer({"accelerator": "cpu", "devices": 4}).strategy
    strategy.set_world_ranks()
    assert strategy.world_size == 4 and not strategy.cluster_environment.creates_processes_externally


def test_tasks_are_the_devices_processes(job):
    job(NTASKS=4, NNODES=2, PROCID=3, LOCALID=1, NODEID=1)
    trainer = make_trainer({"accelerator": "cpu", "devices": 2, "num_nodes": 2})
    assert (trainer.global_rank, trainer.world_size) == (3, 4)
    assert trainer.strategy.cluster_environment.creates_processes_externally


@pytest.mark.parametrize(
    ("slurm", "options", "advice"),
    [
        ({"NTASKS": 4}, [], "--trainer.devices 4 --trainer.num_nodes 1"),
        ({"NTASKS": 8, "NNODES": 2}, ["--trainer.devices=4"], "--trainer.devices 4 --trainer.num_nodes 2"),
        ({"others": TORCHRUN}, [], "--trainer.devices 2 --trainer.num_nodes 2"),
        ({"NTASKS": 2, "STEP_ID": None}, ["--trainer.num_nodes=2"], "srun --nodes 2 --ntasks-per-node 1"),
    ],
)
def test_processes_that_do_not_match_the_devices_are_refused(lightning, tmp_path, job, slurm, options, advice):
    job(**slurm)
    assert (
        advice
        in lightning(*tiny_fit(write_toy(tmp_path / "toy"), "run", "--trainer.accelerator=cpu", *options), code=2).err
    )
    assert not Path("run").exists()


def test_a_users_own_trainer_does_not_leave_devices_idle(job, small_demo, monkeypatch):
    job()
    monkeypatch.setattr("lightning.pytorch.strategies.ddp._init_dist_connection", Mock())
    with pytest.raises(UserError, match=r"4 device.*1 process"):
        plain_trainer(devices=4).fit(*tiny_model_and_data("mart", small_demo))


def test_several_processes_stop_without_a_message_to_each_other(job, monkeypatch):
    job(NTASKS=2)
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "broadcast", lambda *_, **__: pytest.fail("the others expect none"))
    with pytest.raises(SIGTERMException):
        make_trainer({"accelerator": "cpu", "devices": 2})._signal_connector._sigterm_notifier_fn(signal.SIGTERM, None)


def test_torchruns_first_process_may_be_in_any_task(job):
    job(TORCHRUN, NTASKS=2, NNODES=2, PROCID=1)
    assert is_first_process() and launch() == Launch("torchrun", 0, 0, 4, 2)


def test_each_task_extracts_its_share_on_its_own_gpu(job, monkeypatch):
    job(NTASKS=8, NNODES=2, PROCID=6, LOCALID=2, NODELIST="node[3-4]")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.distributed, "init_process_group", meet := Mock())
    monkeypatch.setattr(torch.distributed, "destroy_process_group", Mock())
    work = Mock()
    assert not shares.in_shares(work, 1, on_gpu=True)
    work.assert_called_once_with(6, 8, "cuda:2")
    assert meet.call_args.args[1] == "tcp://node3:15007"
