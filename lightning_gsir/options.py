"""The options of a model, data module or trainer: the arguments that its constructor takes."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any

from jsonargparse import ArgumentParser

from lightning_gsir.registry import Registry


@cache
def options_of(cls: Any) -> set[str]:
    """Those that it hands on as `**kwargs` too, but not those that it fixes for its base class."""
    reached = ArgumentParser().add_class_arguments(cls, skip={"spec"}, fail_untyped=False)
    named = (p.name for p in inspect.signature(cls).parameters.values() if "VAR" not in p.kind.name)
    return {*reached, *named} - {"spec"}


def config_of(built: Any, registry: Registry) -> dict[str, Any]:
    """The section of a config that builds this model or data module again, from its saved hyperparameters."""
    kind: type = type(built)
    options = {name: value for name, value in built.hparams.items() if name in options_of(kind)}
    paths = {name: str(value) for name, value in options.items() if isinstance(value, Path)}
    return {"class_path": registry.name_of(kind), "init_args": options | paths}
