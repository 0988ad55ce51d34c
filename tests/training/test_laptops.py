"""What differs on macOS and Windows, as far as it can be checked on Linux."""

import multiprocessing
import ntpath
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from lightning import Callback
from lightning.pytorch.accelerators import MPSAccelerator
from tiny import TRAINABLE, plain_trainer, tiny_model_and_data
from torch.utils._python_dispatch import TorchDispatchMode
from toy import tiny_fit, write_toy

from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datasets import corpus
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.modules.flow_graph import crf


def test_on_a_mac_fit_takes_the_cpu_and_says_how_to_take_the_gpu(lightning, tmp_path, monkeypatch):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    said = lightning(*tiny_fit(write_toy(tmp_path / "toy"), "run", epochs=1)).err
    assert "Device: cpu" in said and "--trainer.accelerator mps" in said


def test_gradients_are_clipped_on_a_device_without_foreach(small_demo):
    model, _ = tiny_model_and_data("mart", small_demo)
    for weights in model.to("meta").parameters():
        weights.grad = torch.ones_like(weights)
    model.configure_gradient_clipping(None, 1.0)
    assert all(weights.grad._version == 1 for weights in model.parameters())


def test_only_a_copy_to_cuda_goes_without_waiting(monkeypatch):
    batch = Batch(recipes=[torch.zeros(1)])
    monkeypatch.setattr(torch.Tensor, "to", lambda _, device, non_blocking: non_blocking)
    assert [batch.to(torch.device(kind)).recipes for kind in ("mps", "cuda")] == [[False], [True]]


def test_the_crf_puts_no_float64_on_a_device():
    class LikeMps(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if getattr(args[0], "is_meta", False):
                assert (kwargs or {}).get("dtype") != torch.float64
                if (kwargs or {}).get("device") == torch.device("cpu"):
                    return torch.zeros(args[0].shape)
            return function(*args, **kwargs or {})

    scores = torch.zeros(4, 3, device="meta"), torch.zeros(3, 3, device="meta")
    with LikeMps():
        assert crf.log_partition(*scores).is_meta
        assert len(crf.viterbi(*scores)) == 4 and crf.entity_probabilities(*scores, 0.01)


@pytest.mark.parametrize("config", ["gsir", "procedure", "structure_aware", "segmenter", "aligner"])
def test_training_sends_no_float64_to_the_device(config, small_demo, monkeypatch):
    """numpy's floats are float64 unless told otherwise."""

    def to(tensor, *args, real=torch.Tensor.to, **kwargs):
        moved = real(tensor, *args, **kwargs)
        assert moved.dtype != torch.float64 or not any(isinstance(arg, torch.device) for arg in args)
        return moved

    monkeypatch.setattr(torch.Tensor, "to", to)
    trainer = plain_trainer(max_steps=1, limit_val_batches=0, enable_checkpointing=False)
    trainer.fit(*tiny_model_and_data(config, small_demo))
    assert trainer.global_step == 1


@pytest.mark.parametrize("config", TRAINABLE)
def test_a_worker_gets_the_data_without_the_trainer(config, small_demo):
    class AsAWorker(Callback):
        def __reduce__(self):
            pytest.fail("the trainer was pickled")

        def on_train_start(self, trainer, module):
            loader = trainer.train_dataloader
            share, copy = next(iter(loader.sampler)), pickle.loads(pickle.dumps(loader.dataset))
            assert repr(copy.collate(share)) == repr(loader.dataset.collate(share))
            raise StopIteration

    with pytest.raises(StopIteration):
        plain_trainer(callbacks=[AsAWorker()]).fit(*tiny_model_and_data(config, small_demo))


@pytest.mark.slow
def test_a_spawned_worker_changes_no_weight(small_demo):
    def trained(workers):
        torch.manual_seed(0)
        model, data = tiny_model_and_data("mart", small_demo, f"--data.num_workers={workers}")
        plain_trainer(limit_val_batches=0, enable_checkpointing=False).fit(model, data)
        return model.state_dict()

    usual = multiprocessing.get_start_method(allow_none=True)
    multiprocessing.set_start_method("spawn", force=True)
    try:
        torch.testing.assert_close(trained(1), trained(0), rtol=0, atol=0)
    finally:
        multiprocessing.set_start_method(usual, force=True)


@pytest.mark.skipif(not Path("/proc/self/maps").is_file(), reason="only Linux lists what a process has mapped")
def test_resuming_holds_no_checkpoint_open_or_mapped(lightning, tmp_path, monkeypatch):
    """Windows could not replace it."""
    lightning(*tiny_fit(write_toy(tmp_path / "toy"), "run", epochs=1))
    held = []

    def look(module, *_):
        held.append(Path("/proc/self/maps").read_text() + str([fd.resolve() for fd in Path("/proc/self/fd").iterdir()]))

    monkeypatch.setattr(RecipeModule, "on_train_batch_start", look)
    lightning("fit", "--resume=true", "--run_dir=run", "--trainer.max_epochs=2")
    assert held and str(tmp_path / "run/checkpoints") not in "".join(held)


def test_a_file_on_another_drive_keeps_its_whole_path(monkeypatch):
    monkeypatch.setattr(corpus, "os", SimpleNamespace(path=ntpath, sep="\\"))
    assert corpus.relative(r"D:\videos\a.mp4", r"C:\runs\1") == "D:/videos/a.mp4"
    assert corpus.relative(r"C:\videos\a.mp4", r"C:\runs\1") == "../../videos/a.mp4"
