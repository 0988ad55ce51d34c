import json
import subprocess
import sys

import numpy as np
import pytest
import yaml
from toy import TINY_RETRIEVER, tiny_fit, toy_records, write_toy

from lightning_gsir.cli.main import main
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.runs.folder import Run


@pytest.fixture
def data(tmp_path):
    return write_toy(tmp_path / "data")


def test_fit_writes_a_run_that_test_and_predict_repeat(lightning, data, tmp_path):
    metrics = lightning(*tiny_fit(data, "run"), "--json").json
    run = Run(tmp_path / "run")
    assert run.metrics() == metrics and metrics["test/gallery"] == 7
    assert {"val/r1", "test/medr", "test/random/r1", "test/cosine/r1"} <= metrics.keys()
    assert [epoch["epoch"] for epoch in run.curves()] == [0, 1]
    assert run.config()["model"]["class_path"] == "flow_retriever"
    lines = [json.loads(line) for line in (run.path / "predictions.jsonl").read_text().splitlines()]
    assert [(line["id"], line["change"]) for line in lines][2:4] == [("tomato-0", 2), ("egg-5", 0)]
    for line in lines:
        assert line["top"][line["rank"] - 1] == {"id": line["id"], "picture": [2, 5, 8, 11][line["change"]]}

    written = {path: path.read_bytes() for path in run.path.rglob("*.*")}
    for command, split in (("validate", "val/"), ("test", "test/"), ("predict", "test/")):
        again = lightning(command, "--run_dir", "run", "--out", command, "--json").json
        assert again == {name: value for name, value in metrics.items() if name.startswith(split)}
    assert (tmp_path / "predict/predictions.jsonl").read_bytes() == written[run.path / "predictions.jsonl"]
    assert "cosine (control)" in lightning("test", "--config", "flow_retriever", "--ckpt_path", run.best).out
    assert "never overwritten" in lightning("test", "--run_dir", "run", "--out", "run", code=2).err
    assert "already in use" in lightning(*tiny_fit(data, "run"), code=2).err
    assert {path: path.read_bytes() for path in run.path.rglob("*.*")} == written


def test_runs_are_numbered_and_the_seed_decides_them(lightning, data, tmp_path):
    for seed in (0, 0, 1):
        options = ["--data.path", data, "--trainer.max_epochs=1", "--seed_everything", seed, *TINY_RETRIEVER]
        lightning("fit", *options, "--config", "configs/retriever.yaml")
    losses = [Run(tmp_path / "runs/retriever" / number).curves()[0]["train/loss"] for number in "123"]
    assert losses[0] == losses[1] != losses[2]


def test_the_chosen_epoch_is_the_best_on_validation_and_patience_stops(lightning, data, tmp_path):
    metrics = lightning(
        *tiny_fit(data, "run", "--model.patience=3", "--model.average_decay=0.9", epochs=50), "--json"
    ).json
    scores = [epoch["val/r1"] for epoch in Run(tmp_path / "run").curves()]
    assert metrics["val/r1"] == pytest.approx(max(scores))
    assert len(scores) == scores.index(max(scores)) + 4


def test_lightnings_own_options_and_overlays_work(lightning, data, tmp_path):
    overlay = "\ufeffModel:\r\n  margin: 0.3\r\nTrainer:\r\n  callbacks:\r\n  - class_path: LearningRateMonitor\r\n"
    overlay += "  logger: {class_path: CSVLogger, init_args: {save_dir: logs}}\r\n"
    (tmp_path / "overlay.yaml").write_bytes(overlay.encode())
    options = ["--config", "overlay.yaml", "--optimizer", "SGD", "--optimizer.lr", 0.5, "--model", "retriever"]
    assert "test/r1" in lightning(*tiny_fit(data, "run", *options)).out
    config = yaml.safe_load((tmp_path / "run/config.yaml").read_text())
    assert (config["model"]["class_path"], config["model"]["init_args"]["margin"]) == ("retriever", 0.3)
    assert config["optimizer"]["class_path"] == "torch.optim.SGD"
    assert list(tmp_path.glob("logs/*/*/metrics.csv"))


def test_the_vocabulary_holds_no_test_word(lightning, tmp_path):
    records = toy_records()
    records[0]["changes"][0]["object"] = "kohlrabi"
    lightning(*tiny_fit(write_toy(tmp_path / "data", records), "run", epochs=1))
    vocabulary = Checkpoint.read(tmp_path / "run").spec["tokenizer"]["vocabulary"]
    assert "leek" in vocabulary and "kohlrabi" not in vocabulary


def test_a_model_is_never_scored_on_its_training_recipes(lightning, tmp_path):
    lightning(*tiny_fit(write_toy(tmp_path / "data", toy_records(splits=False)), "run", "--data.fold=0", epochs=1))
    assert "was trained on" in lightning("test", "--run_dir", "run", "--data.fold=1", code=2).err
    unseen = write_toy(tmp_path / "unseen", toy_records(splits=False, foods=("fig", "yam")))
    assert lightning("test", "--run_dir", "run", "--data.path", unseen, "--json").json["test/gallery"] == 35


def break_corpus(folder, fault):
    records = toy_records()
    if fault == "late":
        records[3]["changes"][0]["after"] = 99
    if fault == "cycle":
        records[3]["changes"][0]["object_from"] = 2
    if fault == "no changes":
        records = [record | {"changes": []} for record in records]
    write_toy(folder, records)
    if fault == "missing":
        (folder / "features/3.npy").unlink()
    if fault == "json":
        (folder / "recipes.jsonl").write_text("{oops\n")
    if fault in ("nan", "width"):
        np.save(folder / "features/3.npy", np.full((12, 6), np.nan) if fault == "nan" else np.ones((12, 7)))
    return folder


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "3.npy"),
        ("json", "line 1: broken JSON"),
        ("late", "99 s is outside the video"),
        ("cycle", "form a cycle"),
        ("nan", "NaN"),
        ("width", "two widths"),
        ("no changes", "which a retriever needs"),
    ],
)
def test_bad_data_gets_one_message_before_training(lightning, tmp_path, fault, message):
    outcome = lightning(*tiny_fit(break_corpus(tmp_path / "data", fault), "run"), code=2)
    assert message in outcome.err and len(outcome.err.splitlines()) == 1 and not outcome.out
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model.learning_rat", 1], "Did you mean 'model.learning_rate'?"),
        (["--data.batchsize=1"], "Did you mean 'data.batch_size'?"),
        (["--trainer.max_epoch", 1], "Did you mean 'trainer.max_epochs'?"),
        (["--rundir", "a"], "Did you mean 'run_dir'?"),
        (["--config", "typo.yaml"], "Did you mean 'data.holdout'?"),
        (["--config", "retreiver"], "Did you mean 'retriever'?"),
        (["--model", "retreiver"], "Did you mean 'retriever'?"),
        (["--data", "procedure"], "takes the data module 'gsir'"),
        (["--data.batch_size", "many"], "batch_size"),
        (["--model.learning_rate", "1e30"], "The loss became NaN"),
    ],
)
def test_a_wrong_option_is_named(lightning, data, tmp_path, options, message):
    (tmp_path / "typo.yaml").write_text("data: {init_args: {holdot: 0.1}}")
    last_line = lightning(*tiny_fit(data, "run", *options), code=2).err.splitlines()[-1]
    assert last_line.startswith("Error: ") and message in last_line


def test_the_quick_commands_import_no_torch(data):
    script = (
        "import sys; from lightning_gsir.cli.main import main\n"
        f"codes = [main(a) for a in (['--help'], ['list'], ['inspect', {str(data)!r}])]\n"
        "assert codes == [0, 0, 0] and 'torch' not in sys.modules"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "reproduce" in output and "flow_retriever" in output and "after_only" in output


@pytest.mark.parametrize("option", ["fast_dev_run=true", "max_steps=1", "limit_val_batches=0", "precision=bf16-mixed"])
@pytest.mark.parametrize("config", ["flow_retriever", "gsir"])
def test_the_trainers_own_switches_still_end_in_scores(lightning, data, config, option):
    options = [f"--data.path={data}", "--trainer.max_epochs=1", *(TINY_RETRIEVER if config != "gsir" else [])]
    assert lightning("fit", "--config", config, *options, f"--trainer.{option}", "--json").json["test/gallery"] == 7


@pytest.mark.parametrize(
    ("option", "shown"),
    [
        ("--print_config", "margin: 0.1"),
        ("--model.help", "The paper's δ"),
        ("--data.help", "shift"),
        ("--options", "devices"),
    ],
)
def test_help_and_the_config_go_to_standard_output(capsys, option, shown):
    with pytest.raises(SystemExit) as stop:
        main(["fit", "--config", "retriever", option])
    assert stop.value.code == 0 and shown in capsys.readouterr().out
