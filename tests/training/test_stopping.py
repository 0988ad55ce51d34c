"""Which weights are kept, and what is left, however training ends."""

import pytest
import torch
from forks import in_a_fork
from tiny import tiny_options
from toy import tiny_fit, write_toy

from lightning_gsir.callbacks.retrieval import RetrievalScorer
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.runs.folder import Run
from lightning_gsir.runs.scores import Scores

SIGNALLER = """
import os, signal, sys
from lightning_gsir.cli.main import main
from lightning_gsir.modules.base import RecipeModule

def stop(module, *_):
    if module.current_epoch == 2:
        os.kill(os.getpid(), signal.SIGTERM)

RecipeModule.on_train_batch_start = stop
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    ("options", "best_step", "kept_step"),
    [
        (["--trainer.check_val_every_n_epoch=3"], 99, 15),  # the last epoch is off the schedule
        (["--trainer.max_steps=7"], 99, 7),
        (["--trainer.val_check_interval=2"], 5, 5),  # within an epoch
    ],
)
def test_the_weights_that_scored_best_are_kept(lightning, tmp_path, monkeypatch, options, best_step, kept_step):
    def score(scorer, *_, **__):
        return Scores({"r1": -abs(scorer.module.global_step - best_step)})

    monkeypatch.setattr(RetrievalScorer, "score", score)
    lightning(*tiny_fit(write_toy(tmp_path / "data"), "run", "--data.batch_size=2", *options, epochs=5))
    assert torch.load("run/checkpoints/best.ckpt", weights_only=True)["global_step"] == kept_step


def test_a_terminated_run_fails_and_then_resumes_exactly_with_workers(lightning, tmp_path):
    options = ["--data.batch_size=2", "--data.num_workers=1"]
    lightning(*tiny_fit(write_toy(tmp_path / "data"), "whole", *options, epochs=4))
    stopped = in_a_fork(SIGNALLER, *tiny_fit("data", "stopped", *options, epochs=4))
    assert stopped.returncode == 143 and "--resume true" in stopped.stderr
    lightning("fit", "--resume=true", "--run_dir=stopped")
    weights = (Checkpoint.read(Run(tmp_path / name).last).weights for name in ("whole", "stopped"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_sampling_generator_that_diverges_says_so(lightning, small_demo):
    options = [*tiny_options("procedure"), f"--data.path={small_demo}", "--model.learning_rate=1e9"]
    assert "Lower --model.learning_rate" in lightning("fit", *options, code=2).err
