"""How fast a `procedure` run decodes its test recipes, and their scores, by the number of samples.

Pass a run, or nothing to train one briefly on the demo kitchen.
"""

import argparse
import tempfile
import time

from rich.console import Console

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import table


def rows(run, counts, most):
    from lightning_gsir.metrics.captions import caption_scores
    from lightning_gsir.modules.checkpoint import Checkpoint
    from lightning_gsir.training.lightning_cli import Setup

    checkpoint = Checkpoint.read(run)
    data = Setup([{"model": checkpoint.config["model"], "data": checkpoint.config["data"]}], []).datamodule
    for samples in counts:
        model = checkpoint.restore(samples=samples).eval()
        data.adopt(model.spec)
        data.splits["test"] = gold = data.splits["test"][:most]
        start, processor = time.perf_counter(), time.process_time()
        written = [recipe for batch in data.test_dataloader() for recipe in model.predict_step(batch)]
        speeds = len(gold) / (time.perf_counter() - start), len(gold) / (time.process_time() - processor)
        scores = caption_scores(written, gold, data.protocol or data.corpus.protocol).scores
        yield [samples, *speeds, *(scores[name] for name in ("bleu4", "meteor", "cider"))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", nargs="?")
    parser.add_argument("--samples", type=int, nargs="+", default=[96, 24, 0])
    parser.add_argument("--recipes", type=int, help="only the first so many")
    args = parser.parse_args()
    import_lightning()
    from lightning_gsir.training.commands import fit_configs

    with tempfile.TemporaryDirectory() as scratch:
        run = args.run or fit_configs(["procedure"], ["--trainer.max_epochs=2", "--data.recurring=0"], scratch).folder
        header = ["samples", "recipes a second", "a CPU second", "BLEU-4", "METEOR", "CIDEr-D"]
        Console(width=130).print(table(None, header, rows(run, args.samples, args.recipes)))
