"""What is done differently on a GPU, as far as it can be checked without one."""

import os
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch
from tiny import GENERATOR
from torch._subclasses import FakeTensorMode
from toy import tiny_fit, toy_records, write_toy

from lightning_gsir.callbacks.device_note import DeviceNote
from lightning_gsir.datamodules import procedure
from lightning_gsir.datamodules.resident import Resident
from lightning_gsir.errors import UserError
from lightning_gsir.nn.kernels import fast_kernels
from lightning_gsir.training import reproduce
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.experiment import Experiment
from lightning_gsir.training.lightning_cli import Setup

GPU = torch.device("cuda:0")


def generator(config, corpus, *options):
    setup = Setup([read_config(config)], [f"--data.path={corpus}", *GENERATOR, *options])
    return setup.classes["model"](setup.datamodule.spec, **setup.model_options), setup.datamodule


@pytest.mark.skipif(not torch.backends.cuda.is_built(), reason="this torch has no CUDA tensors, even fake ones")
@pytest.mark.parametrize("config", ["mart", "transformer_xl", "structure_aware"])
def test_the_loss_mixes_no_devices_or_types_under_cudas_autocast(config, small_demo, monkeypatch):
    """Fake tensors have no values, but follow CUDA's rules, which keep more in float32 than a CPU's."""
    module, data = generator(config, small_demo)
    data.setup("fit")
    batch = next(iter(data.train_dataloader()))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda: True)
    autocast = torch.autocast("cuda", torch.bfloat16)
    monkeypatch.undo()
    with FakeTensorMode(allow_non_fake_inputs=True) as mode, autocast, torch.no_grad():
        weights = {n: mode.from_tensor(w).to(GPU) for n, w in (*module.named_parameters(), *module.named_buffers())}
        logits = torch.func.functional_call(module, weights, batch.to(GPU))
    assert (logits.device, logits.dtype, len(logits)) == (GPU, torch.bfloat16, len(batch.tokens))


def test_cudnns_attention_is_off_only_while_a_model_computes_on_a_gpu():
    with fast_kernels(GPU, on_cpu=True):
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_resident_tensors_stay_within_their_room():
    resident, read = Resident(torch.device("meta"), room=100), Mock(return_value=torch.zeros(10))
    assert all(resident.get(key, read).is_meta for key in "abcabc")
    assert read.call_count == 4


@pytest.mark.parametrize(("free", "stage", "reads"), [(10**9, "fit", 1), (0, "fit", 2), (10**9, "test", 2)])
def test_resident_clips_are_read_once_and_change_no_batch(small_demo, monkeypatch, free, stage, reads):
    _, data = generator("mart", small_demo)
    recipes = data.splits["train"]
    data.setup("fit")
    data.setup("test")
    expected = data.collate(recipes, True).pictures

    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free, free))
    monkeypatch.setattr(procedure, "Resident", lambda device, room: Resident(torch.device("cpu"), room))
    monkeypatch.setattr(data.store, "clip", clip := Mock(wraps=data.store.clip))
    data.device = GPU
    data.setup(stage)
    for _ in range(2):
        assert data.collate(recipes, True).pictures.equal(expected)
    assert clip.call_count == reads * sum(len(recipe.steps) for recipe in recipes)


@pytest.mark.parametrize(("options", "sizes"), [([], (64, 256)), (["--data.eval_batch_size=7"], (7, 7))])
def test_a_gpu_decodes_more_at_once_unless_told_how_many(small_demo, options, sizes):
    _, data = generator("mart", small_demo, *options)
    for data.device, size in zip((torch.device("cpu"), GPU), sizes, strict=True):
        assert len(data.evaluation_batches(data.corpus.recipes * 20)[0]) == size


@pytest.mark.parametrize(
    ("gpus", "gigabytes", "cores", "jobs"), [(1, 80, 16, 10), (2, 80, 8, 8), (1, 24, 16, 3), (2, 6, 16, 2)]
)
def test_small_runs_share_a_gpu(monkeypatch, tmp_path, gpus, gigabytes, cores, jobs):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=gigabytes * 1e9))
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    monkeypatch.setattr(reproduce, "_run_side_by_side", together := Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        options = {"data.path": str(write_toy(tmp_path / "toy", toy_records(splits=False)))}
        reproduce.reproduce(Experiment.read("gsir_table3"), tmp_path / "out", options)
    cells, taken, _ = together.call_args.args
    assert (len(cells), taken) == (50, jobs)


@pytest.fixture
def reproduce_on(monkeypatch, tmp_path):
    """On four GPUs, up to the first run."""
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(reproduce, "_run", started := Mock(side_effect=KeyboardInterrupt))
    monkeypatch.setattr(reproduce, "_run_side_by_side", started)
    experiment = Experiment(title="", scores=["r1"], seeds=[0, 1, 2], rows=[{"name": "a", "config": "retriever"}])

    def start(devices, jobs=None):
        options = {"data.path": str(write_toy(tmp_path / "toy")), "trainer.devices": devices}
        with pytest.raises(KeyboardInterrupt):
            reproduce.reproduce(experiment, tmp_path / "out", options, jobs)
        return started.call_args

    return start


@pytest.mark.parametrize(
    ("devices", "jobs", "gpus"), [("[2,3]", None, [2, 3]), ("3, 1", None, [3, 1]), ([2], 2, [2]), ("2", 3, [0, 1])]
)
def test_reproduce_takes_only_the_named_gpus(reproduce_on, monkeypatch, devices, jobs, gpus):
    call = reproduce_on(devices, jobs)
    assert (call.args[1], call.kwargs["gpus"]) == (jobs or len(gpus), gpus)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    reproduce._take_a_device(Mock(get=lambda: 1), gpus, torch.get_num_threads(), [], None)
    assert os.environ["CUDA_VISIBLE_DEVICES"] == str(4 + gpus[-1])


def test_reproduce_runs_on_one_named_gpu_and_refuses_those_that_are_not_there(reproduce_on):
    assert reproduce_on("[3]").args[1] == ["--trainer.devices=[3]"]
    for devices in "[4]", "0", "[]", "many":
        with pytest.raises(UserError, match=r"choose from are \[0, 1, 2, 3\]"):
            reproduce_on(devices)


def test_a_run_names_its_device_and_precision_once(lightning, tmp_path):
    trained = lightning(
        *tiny_fit(write_toy(tmp_path / "toy"), "run", "--trainer.precision=32-true", epochs=1),
        "--trainer.accelerator=cpu",
    )
    tested = lightning("test", "--run_dir=run", "--trainer.accelerator=cpu")
    assert [done.err.count("Device: cpu. Precision: 32-true.") for done in (trained, tested)] == [1, 1]


def test_idle_gpus_are_pointed_out(monkeypatch, capsys):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "A100")
    trainer = Mock(strategy=Mock(root_device=GPU), device_ids=[0], num_devices=1, num_nodes=1, precision="bf16-mixed")
    DeviceNote().on_train_start(trainer, None)
    assert "cuda:0 (A100). Precision: bf16-mixed. It uses 1 of 4 GPUs" in capsys.readouterr().err
