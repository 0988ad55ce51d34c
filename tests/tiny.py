"""For each packaged config, the options that make it train in a moment."""

from language_models import FOLDER
from toy import TINY_RETRIEVER

from lightning_gsir.datasets.public.catalog import DATA_SETS
from lightning_gsir.plugins import named_plugins
from lightning_gsir.registry import REGISTRIES

GENERATOR = ["--model.width=16", "--model.heads=2", "--model.word_width=8", "--model.layers=1"]
TINY = {
    "gsir": ["--model.width=16"],
    "retriever": [*TINY_RETRIEVER, "--data.encoder=pixels"],
    "flow_retriever": [*TINY_RETRIEVER, "--data.encoder=pixels"],
    "procedure": ["--model.width=16", "--model.heads=2", "--model.samples=2"],
    "mart": GENERATOR,
    "transformer_xl": GENERATOR,
    "structure_aware": GENERATOR,
    "narrated": [f"--model.language_model={FOLDER / 't5'}", "--model.samples=2"],
    "template": [],
    "tagger": [],
    "parser": [],
    "flow_graph": [
        "--model.encoder=sentence-transformers/all-MiniLM-L6-v2",
        *("--model.layers=1", "--model.frozen_layers=0", "--model.members=1", "--model.scorers=1", "--model.width=32"),
    ],
    "segmenter": ["--model.width=8"],
    "ms_tcn": ["--model.width=8", "--model.stages=2", "--model.layers=3"],
    "change_points": [],
    "aligner": ["--model.width=8", "--model.layers=1"],
    "matcher": [],
    "vision_language": [],
}


def tiny_options(config):
    return ["--config", config, "--trainer.max_epochs=1", "--trainer.check_val_every_n_epoch=1", *TINY[config]]


TRAINABLE = [name for name in TINY if name not in ("template", "change_points", "matcher", "vision_language")]


def tiny_model_and_data(config, path, *options):
    """Built as a user builds them in Python, with the config's settings."""
    from lightning_gsir.training.configs import read_config
    from lightning_gsir.training.lightning_cli import Setup

    setup = Setup([read_config(config)], [f"--data.path={path}", *TINY[config], *options])
    return setup.classes["model"](setup.datamodule.spec, **setup.model_options), setup.datamodule


def plain_trainer(**options):
    from lightning import Trainer

    return Trainer(**{"max_epochs": 2, "logger": False, "enable_progress_bar": False, "accelerator": "cpu"} | options)


def forget_plugins():
    named_plugins.clear()
    for registry in (*REGISTRIES.values(), DATA_SETS):
        for name in set(registry) - registry.built_in:
            del registry._targets[name]
