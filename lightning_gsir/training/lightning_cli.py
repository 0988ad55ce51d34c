"""LightningCLI, taught registered names and short errors. It parses the options and builds the data module."""

import json
import re
from argparse import ArgumentError
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import torch
import yaml
from lightning.pytorch import Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, instantiate_class

from lightning_gsir.console import result_stream
from lightning_gsir.datamodules.base import RecipeData
from lightning_gsir.errors import UserError, did_you_mean
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.nn.devices import best_device, precision_on
from lightning_gsir.options import options_of
from lightning_gsir.registry import DATA_MODULES, MODULES, TASKS
from lightning_gsir.training.configs import Config, class_name, given_data_options, look_for_modules, with_import_paths
from lightning_gsir.training.fit import TRAINER_DEFAULTS


class Setup(LightningCLI):
    """The configs in order, then the options. The caller builds the model, since that needs a spec."""

    datamodule: RecipeData[Any]

    def __init__(self, configs: Sequence[Config], options: Sequence[str], command: str = "fit") -> None:
        self.classes, options = _classes(configs, options)
        named = {section: {"class_path": f"{c.__module__}.{c.__name__}"} for section, c in self.classes.items()}
        # Classes come first and last: jsonargparse must know one before its options, and the last one named wins.
        arguments = [
            f"--config={json.dumps(config, ensure_ascii=False)}"
            for config in (named, *map(with_import_paths, configs), named)
        ]
        helps = {f"--{section}.help": f"--{section}.help={named[section]['class_path']}" for section in named}
        super().__init__(
            args=[*arguments, *((helps | {"--options": "--help"}).get(option, option) for option in options)],
            run=False,
            seed_everything_default=0,
            save_config_callback=None,
            load_from_checkpoint_support=False,
            parser_kwargs={"exit_on_error": False, "allow_abbrev": False, "prog": f"lightning {command}"},
        )
        self.datamodule.given = given_data_options([], options)
        self.model_options: dict[str, Any] = self.config.model.as_dict().get("init_args", {})

    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        # Python caches a union whatever its order. Where another library has put float first, `1` would mean all.
        limits = {f"limit_{stage}_batches" for stage in ("train", "val", "test", "predict")}
        options: dict[str, Any] = {"fail_untyped": False, "instantiate": False, "sub_configs": True}
        parser.add_class_arguments(Trainer, "trainer", skip={*limits}, **options)
        for name in sorted(limits):
            parser.add_argument(f"--trainer.{name}", type=int | float | None, help="A number of batches, or a share.")
        parser.set_defaults({f"trainer.{name}": value for name, value in TRAINER_DEFAULTS.items()})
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

    def trainer_options(self, model: RecipeModule[Any], trained_in: str | None = None) -> dict[str, Any]:
        """Unless the user names a precision, it is the one that the model was `trained_in`, or else the fastest."""
        options = dict(vars(self.config_init.trainer))
        device = torch.device(options["accelerator"]) if options["accelerator"] in ("cpu", "mps") else best_device()
        default = precision_on(device, trained_in, model.prefers_bf16(device))
        self.config.trainer.precision = options["precision"] or default
        given = options["callbacks"] or []
        return options | {
            "precision": self.config.trainer.precision,
            "callbacks": given if isinstance(given, list) else [given],
        }

    def set_optimizer(self, model: RecipeModule[Any]) -> None:
        """`--optimizer` takes the place of the model's optimiser and schedule, and `--lr_scheduler` of its schedule."""
        optimizer, scheduler = (self.config_init.get(name) for name in ("optimizer", "lr_scheduler"))
        if optimizer or scheduler:
            model.configure_optimizers = partial(_optimizers, model, optimizer, scheduler)  # type: ignore[method-assign]

    def other_sections(self) -> Config:
        """Every setting but those of the model and the data, which know their own."""
        config = yaml.safe_load(self.parser.dump(self.config, skip_none=False))
        config["init_from"] = config["init_from"] and str(Path(config["init_from"]).expanduser().resolve())
        return {section: values for section, values in config.items() if section not in self.classes}

    def _explain(self, error: str) -> str:
        owners = self.classes | {"trainer": Trainer}
        known = [f"{section}.{name}" for section, owner in owners.items() for name in options_of(owner)]
        known += [*owners, "config", "run_dir", "resume", "init_from", "ckpt_path", "seed_everything", "out", "json"]
        keys = re.findall(r'Parser key "([\w.]+)"', error)
        if unknown := re.search(
            r"(?:[Uu]nrecognized arguments: -*|(?:[Oo]ption|[Kk]ey) '|does not accept option ')([\w.+]+)", error
        ):
            name = unknown[1].replace("init_args.", "")
            name = f"{keys[0].split('.')[0]}.{name}" if keys and not name.startswith(tuple(owners)) else name
            if name == "out":
                return "`fit` writes to --run_dir, and takes no --out."
            return f"There is no option '{name}'. {did_you_mean(name, known)}"
        lines = error.splitlines()  # of a union's errors, listed with dashes, the first real type's was meant
        listed = (line for line in lines if line.lstrip().startswith("- ") and "NoneType" not in line)
        reason = next(listed, lines[min(len(keys), len(lines) - 1)])
        given = re.search(r"(?:Got|Given) value: (.*)", error)
        value = f" Got: {given[1]}." if given and given[1] not in reason and len(given[1]) < 80 else ""
        return f"{'.'.join(dict.fromkeys(keys))}: {reason.strip(' -.')[:300]}.{value}".lstrip(": ")


def _classes(configs: Sequence[Config], options: Sequence[str]) -> tuple[dict[str, Any], list[str]]:
    """The model and data module that are named last, and the options without `--model NAME` and `--data NAME`."""
    look_for_modules(str(options))
    names = {s: c[s]["class_path"] for c in configs for s in ("model", "data") if "class_path" in c.get(s, {})}
    remaining, words = [], iter(options)
    for word in words:
        if named := re.fullmatch(r"--(model|data)(?:\.class_path)?(?:=(.*))?", word):
            names[named[1]] = class_name(named[2] or next(words, ""), named[1], may_import=True)
        else:
            remaining.append(word)
    if "model" not in names:
        raise UserError("No model is named. Pass a config, such as --config gsir; `lightning list` shows them all.")
    model = MODULES[names["model"]]
    takes = TASKS[model.task]().part("data_module")
    if not issubclass(data := DATA_MODULES[names["data"]] if "data" in names else takes, takes):
        wanted = DATA_MODULES.name_of(takes)
        raise UserError(f"The model '{names['model']}' takes the data module '{wanted}', not '{names['data']}'.")
    return {"model": model, "data": data}, remaining


def _optimizers(model: RecipeModule[Any], optimizer: Any, scheduler: Any) -> Any:
    chosen = instantiate_class(model.parameters(), optimizer) if optimizer else model.make_optimizer()
    if not scheduler:
        return chosen
    schedule = {"scheduler": instantiate_class(chosen, scheduler)}
    if monitor := getattr(schedule["scheduler"], "monitor", None):  # a validation score is new only so often
        every = model.trainer.check_val_every_n_epoch if monitor.startswith("val/") else 1
        schedule |= {"monitor": monitor, "frequency": every or 1}
    return {"optimizer": chosen, "lr_scheduler": schedule}
