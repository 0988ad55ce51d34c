"""LightningCLI, taught registered names and short errors. It parses the options and builds the trainer."""

import inspect
import json
import logging
import re
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning.pytorch import Callback, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities import disable_possible_user_warnings
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from lightning_gsir.callbacks.signals import ReportStops
from lightning_gsir.console import result_stream
from lightning_gsir.datamodules.base import RecipeData, Spec
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.nn.devices import best_device
from lightning_gsir.registry import DATA_MODULES, MODULES
from lightning_gsir.training.configs import Config, registered_name, with_import_paths, with_registered_names
from lightning_gsir.training.precision import default_precision

_TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 20,
    "logger": False,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
    "inference_mode": False,  # in it, autocast converts the weights again for every token
    "use_distributed_sampler": False,  # the data module deals out its own batches
}


class Setup(LightningCLI):
    """The configs in order, then the options. Builds the data module; the caller then asks for model and trainer."""

    datamodule: RecipeData[Any]
    model: RecipeModule[Any, Any]

    def __init__(self, configs: Sequence[Config], options: Sequence[str], command: str = "fit") -> None:
        _quiet_lightning()
        self.names, options = _class_names(configs, options)
        classes = {section: {"class_path": name} for section, name in self.names.items()}
        # Classes come first and last: jsonargparse must know one before its options, and the last one named wins.
        arguments = [f"--config={json.dumps(with_import_paths(config))}" for config in (classes, *configs, classes)]
        super().__init__(
            args=[*arguments, *("--help" if option == "--options" else option for option in options)],
            run=False,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            save_config_callback=None,
            load_from_checkpoint_support=False,
            parser_kwargs={"exit_on_error": False, "allow_abbrev": False, "prog": f"lightning {command}"},
        )

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{name}": value for name, value in self.trainer_defaults.items()})
        # The spec stays away from jsonargparse, which would import any `class_path` in a stranger's checkpoint.
        parser.add_subclass_arguments(RecipeModule, "model", skip={"spec"}, instantiate=False, fail_untyped=False)
        parser.add_lightning_class_args(RecipeData, "data", subclass_mode=True)
        parser.add_argument("--init_from", type=str | None, help="Start from the weights of this run.")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            with redirect_stdout(result_stream()):  # what the parser prints, such as the config, is the result
                self.config = parser.parse_args(args)
        except ArgumentError as error:
            raise UserError(self._explain(str(error))) from None

    def instantiate_classes(self) -> None:
        try:
            self.config_init = self.parser.instantiate_classes(self.config)
        except ValueError as error:  # such as a logger that refuses its arguments
            raise UserError(self._explain(str(error))) from None
        self.datamodule = self.config_init.data

    def make_model(self, spec: Spec) -> RecipeModule[Any, Any]:
        init_args = self.config.model.get("init_args")
        self.model = MODULES[self.names["model"]](spec=spec, **(init_args.as_dict() if init_args else {}))
        return self.model

    def make_trainer(self, *checkpointing: Callback) -> Trainer:
        self._add_configure_optimizers_method_to_model(None)
        settings = self.config_init.trainer
        several = settings.devices not in (1, "1", [0]) or settings.num_nodes > 1
        strategy = settings.strategy
        if isinstance(strategy, str) and re.search("spawn|fork|notebook", strategy):
            raise UserError(f"The strategy '{strategy}' would leave the predictions in other processes. Use 'ddp'.")
        if strategy == "ddp" or (strategy == "auto" and several):
            strategy = "ddp_find_unused_parameters_true"  # a share of a batch need not reach every weight
        given = settings.callbacks or []
        callbacks = [*(given if isinstance(given, list) else [given]), ReportStops(), *checkpointing]
        bar = settings.enable_progress_bar
        device = torch.device("cpu") if settings.accelerator == "cpu" else best_device()
        try:
            return self.instantiate_trainer(
                strategy=strategy,
                callbacks=callbacks,
                enable_checkpointing=any(isinstance(callback, Checkpoint) for callback in callbacks),
                precision=settings.precision or default_precision(self.model, device),
                enable_progress_bar=sys.stderr.isatty() if bar is None else bar,
            )
        except (MisconfigurationException, ValueError) as error:
            raise UserError(f"trainer: {error}") from None

    def resolved(self) -> Config:
        """Every setting, with registered names, and with paths that hold from any folder."""
        config = with_registered_names(yaml.safe_load(self.parser.dump(self.config, skip_none=False)))
        data = config["data"]["init_args"]
        for values, name in ((data, "path"), (data, "features"), (data, "durations"), (config, "init_from")):
            if values[name] not in (None, "demo"):
                values[name] = str(Path(values[name]).expanduser().resolve())
        return config

    def _explain(self, error: str) -> str:
        owners = {"model": MODULES[self.names["model"]], "data": DATA_MODULES[self.names["data"]], "trainer": Trainer}
        known = [f"{section}.{name}" for section, owner in owners.items() for name in parameters_of(owner)]
        known += [*owners, "config", "run_dir", "resume", "init_from", "ckpt_path", "seed_everything", "out", "json"]
        keys = re.findall(r'Parser key "([\w.]+)"', error)
        if unknown := re.search(
            r"(?:[Uu]nrecognized arguments: -*|(?:[Oo]ption|[Kk]ey) '|does not accept option ')([\w.+]+)", error
        ):
            name = unknown[1].replace("init_args.", "")
            name = f"{keys[0].split('.')[0]}.{name}" if keys and not name.startswith(tuple(owners)) else name
            return f"There is no option '{name}'. {did_you_mean(name, known)}"
        lines = error.splitlines()  # of a union's errors, listed with dashes, the first real type's was meant
        listed = (line for line in lines if line.lstrip().startswith("- ") and "NoneType" not in line)
        reason = next(listed, lines[min(len(keys), len(lines) - 1)])
        given = re.search(r"(?:Got|Given) value: (.*)", error)
        value = f" Got: {given[1]}." if given and given[1] not in reason and len(given[1]) < 80 else ""
        return f"{'.'.join(dict.fromkeys(keys))}: {reason.strip(' -.')[:300]}.{value}".lstrip(": ")


def _class_names(configs: Sequence[Config], options: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The model and data module that are named last, and the options without `--model NAME` and `--data NAME`."""
    names = {s: c[s]["class_path"] for c in configs for s in ("model", "data") if "class_path" in c.get(s, {})}
    remaining, helps, words = [], [], iter(options)
    for word in words:
        if asked := re.fullmatch(r"--(model|data)\.help", word):
            helps.append(asked[1])
        elif named := re.fullmatch(r"--(model|data)(?:\.class_path)?(?:=(.*))?", word):
            names[named[1]] = registered_name(named[2] or next(words, ""), named[1])
        else:
            remaining.append(word)
    if "model" not in names:
        raise UserError("No model is named. Pass a config, such as --config gsir; `lightning list` shows them all.")
    takes = MODULES[names["model"]].data_module
    if not issubclass(DATA_MODULES[names.setdefault("data", takes)], DATA_MODULES[takes]):
        raise UserError(f"The model '{names['model']}' takes the data module '{takes}', not '{names['data']}'.")
    paths = with_import_paths({section: {"class_path": name} for section, name in names.items()})
    return names, [*(f"--{section}.help={paths[section]['class_path']}" for section in helps), *remaining]


def parameters_of(owner: type) -> list[str]:
    initialisers: list[Callable[..., None]] = [
        vars(cls)["__init__"] for cls in owner.__mro__ if "__init__" in vars(cls)
    ]
    names = {name for initialiser in initialisers for name in inspect.signature(initialiser).parameters}
    return sorted(names - {"self", "args", "kwargs", "spec"})


def _quiet_lightning() -> None:
    """Leave out the tips, and the warnings about what is done here on purpose."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    disable_possible_user_warnings()
    warnings.filterwarnings(
        "ignore", message=r".*(isinstance\(treespec|functional.all_gather is|Total length of .* is zero).*"
    )
