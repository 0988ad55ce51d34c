"""From configs and options to a call of `fit`, or of a trainer: what the command line and `reproduce` run."""

from collections.abc import Sequence
from pathlib import Path

from lightning.pytorch.callbacks import Checkpoint as CheckpointCallback

from lightning_gsir.errors import UserError
from lightning_gsir.files import write_json
from lightning_gsir.launchers import was_requeued
from lightning_gsir.modules.base import RecipeModule
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.options import options_of
from lightning_gsir.runs.folder import METRICS_FILE, Run
from lightning_gsir.training.cluster import requeuing
from lightning_gsir.training.configs import Config, given_data_options, read_config, stored_config
from lightning_gsir.training.fit import fit, make_trainer, settings_of
from lightning_gsir.training.lightning_cli import Setup
from lightning_gsir.training.results import Results, score_stages


def fit_configs(
    configs: Sequence[str | Path],
    options: Sequence[str] = (),
    run_dir: str | Path | None = None,
    resume: bool = False,
    init_from: str | Path | None = None,
    given: set[str] | None = None,
) -> Results:
    """`configs` are files or packaged names, and `options` are LightningCLI's, such as `["--data.path", "here"]`.

    `given` names the data options that must take effect, if not those that the user wrote.
    """
    run, layers = Run(Path(run_dir or "").expanduser()), [read_config(config) for config in configs]
    resumed = resume and run_dir and run.config_file.is_file()
    if resumed:  # its own config stands for the one that named its model; overlays and options go on top
        stored = stored_config(run.config(), run.config_file, named=f"{layers} {options}")
        layers = [_without_appended_callbacks(stored, options), *(c for c in layers if not _names_a_model(c))]
    elif init_from and not layers:
        layers = [_model_and_data(Checkpoint.read(init_from), other_data=True)]
    setup = Setup(layers, [*options, *(["--init_from", str(init_from)] if init_from else [])])
    data, build, settings = setup.datamodule, setup.classes["model"], setup.model_options
    data.given = given_data_options(configs, options) if given is None else given
    if not getattr(data, "finetune", False):
        _refuse_idle(options, ["model.encoder_learning_rate"], "without data.finetune")
    if setup.config.init_from:
        _refuse_idle(options, ["data.clip_positions", "data.tokenizer", "data.pieces"], "with --init_from")
    if resumed and run.last.is_file():
        model = Checkpoint.read(run.last).build(build, **settings)
    elif setup.config.init_from:
        model = build.init_from(setup.config.init_from, data, **settings)
    else:
        model = build(spec=data.spec, **settings)
    setup.set_optimizer(model)
    trainer, sections = setup.trainer_options(model), setup.other_sections()
    name = Path(configs[0]).stem if configs else model.config()["model"]["class_path"]
    requeued = not run_dir and was_requeued()  # if it began anew each time, a long run would never end
    if requeued and (begun := Run.begun_by_this_job(name, settings_of(model, data, trainer, sections))):
        run_dir, resume = begun.path, True
    return fit(model, data, run_dir, resume=resume, name=name, config=sections, **trainer)


def evaluate(
    command: str,
    run: str | Path,
    configs: Sequence[str | Path] = (),
    options: Sequence[str] = (),
    out: Path | None = None,
) -> Results:
    """`command` is `validate`, `test` or `predict`. The last needs no answers, and scores only if they are there."""
    checkpoint = Checkpoint.read(run)
    if out and any(Run(folder).best.is_file() for folder in (out.resolve(), *out.resolve().parents)):
        raise UserError(f"{out} is part of a run, whose files are never overwritten. Choose another --out.")
    other_data = any(option.split("=")[0] in ("--data.path", "--data.init_args.path") for option in options)
    # Of a training config, the checkpoint knows better what was trained.
    layers = [c | {"model": {}} if _names_a_model(c) else c for c in map(read_config, configs)]
    setup = Setup([_model_and_data(checkpoint, other_data), *layers], options, command)
    model, data = checkpoint.restore(setup.classes["model"], **setup.model_options), setup.datamodule
    data.given = given_data_options(configs, options)
    idle = [
        *(f"data.{name}" for name in data.training_options),
        *(f"model.{name}" for name in options_of(RecipeModule)),
    ]
    _refuse_idle(options, [*idle, "init_from", "optimizer", "lr_scheduler"], "on a model that is already trained")
    if command == "validate" and not data.splits["val"]:
        raise UserError(f"{data.corpus.path} has no validation recipes. Use `lightning test`.")
    settings = setup.trainer_options(model, checkpoint.config["trainer"].get("precision"))
    settings["enable_checkpointing"] = any(isinstance(c, CheckpointCallback) for c in settings["callbacks"])
    trainer = make_trainer(settings)
    if command == "predict" and not out and trainer.is_global_zero:
        out = Run.numbered(Path("runs") / "predictions").path
    with requeuing(trainer):
        metrics = score_stages(trainer, model, data, ["val" if command == "validate" else command], out)
    if out and trainer.is_global_zero:
        write_json(out / METRICS_FILE, metrics)
    return Results(metrics, out)


def _refuse_idle(options: Sequence[str], names: Sequence[str], when: str) -> None:
    for name in (option.split("=")[0].lstrip("-").replace(".init_args.", ".") for option in options):
        if name in names:
            raise UserError(f"--{name} has no effect {when}. Leave it out.")


def _model_and_data(checkpoint: Checkpoint, other_data: bool) -> Config:
    data = checkpoint.config["data"] | {"init_args": checkpoint.data_options(other_data)}
    config = {"seed_everything": checkpoint.config["seed_everything"] % 2**32, "model": checkpoint.config["model"]}
    return stored_config(config | {"data": data}, Path(checkpoint.path))


def _names_a_model(config: Config) -> bool:
    return "class_path" in config.get("model", {})


def _without_appended_callbacks(stored: Config, options: Sequence[str]) -> Config:
    """A requeued job repeats its `--trainer.callbacks+=`, which would add each a second time."""
    trainer, appends = stored.get("trainer", {}), any(option.startswith("--trainer.callbacks+") for option in options)
    if appends and isinstance(callbacks := trainer.get("callbacks"), list):
        trainer["callbacks"] = [c for c in callbacks if c["class_path"].split(".")[-1] not in str(options)]
    return stored
