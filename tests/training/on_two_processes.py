"""A user's script with Lightning's own DDP. It saves what each model's gradients and scores were."""

import atexit
import os
import sys
from pathlib import Path

import torch
from lightning import Callback
from tiny import plain_trainer, tiny_model_and_data


class Gradients(Callback):
    """Saves them, and leaves the weights as they are."""

    def __init__(self, file):
        self.file, self.steps = file, []

    def on_before_optimizer_step(self, trainer, module, optimizer):
        self.steps.append({name: w.grad.clone() for name, w in module.named_parameters() if w.grad is not None})
        optimizer.zero_grad()
        if trainer.is_global_zero:
            torch.save(self.steps, self.file)


def run(config, corpus, name, loaders=False, **options):
    """Of 16 training recipes one batch has a single one, so that a process has nothing to do."""
    model, data = tiny_model_and_data(
        config, corpus, "--data.batch_size=5", "--data.eval_batch_size=1", *OPTIONS.get(config, [])
    )
    model.eval().training = config == "procedure"  # no dropout, but its running statistics of the pictures
    trainer = plain_trainer(
        max_epochs=1, callbacks=[Gradients(f"{config}-{name}.pt")], enable_checkpointing=False, **options
    )
    trainer.fit(model, *([data.train_dataloader(), data.val_dataloader()] if loaders else [data]))
    scores = (
        dict(trainer.callback_metrics)
        | trainer.test(model, data.test_dataloader() if loaders else data, verbose=False)[0]
    )
    predicted = [] if name == "ddp_spawn" else [p.id for batch in trainer.predict(model, data) for p in batch]
    scores = {key: float(value) for key, value in scores.items()}
    torch.save((scores, predicted), f"{config}-{name}-scores-{trainer.global_rank}.pt")


def require_no_threads_of_gloo():
    """One that outlives Python now and then aborts the process. Only Linux lists them."""
    if any("gloo_runloop" in name.read_text() for name in Path("/proc/self/task").glob("*/comm")):
        print("gloo's threads are still there", file=sys.stderr, flush=True)
        os._exit(1)


if __name__ != "<run_path>":
    atexit.register(require_no_threads_of_gloo)  # early, so that it runs late

OPTIONS = {"procedure": ["--data.min_batches=1"]}

if __name__ == "__main__":
    corpus, strategy, *configs = sys.argv[1:]
    for number, config in enumerate(configs):
        run(config, corpus, strategy, loaders=number % 2, devices=2, strategy=strategy)
