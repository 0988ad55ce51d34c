"""A user's own models, callbacks, tasks and scores, and Lightning's own options, through the command line."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from forks import COMMAND, in_a_fork
from tiny import tiny_options
from toy import tiny_fit, write_toy

from lightning_gsir import FlowGraphData, GsirData, ProcedureData, SegmentData, UserError, load
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.modules.checkpoint import Checkpoint
from lightning_gsir.runs.folder import Run

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
MINE = """
from lightning import Callback
from lightning_gsir import FlowRetriever

class Counting(Callback):
    def on_train_epoch_end(self, trainer, module):
        with open("epochs.txt", "a") as file:
            file.write(str(trainer.current_epoch))

class Mine(FlowRetriever):
    pass
"""


@pytest.fixture
def data(tmp_path):
    return write_toy(tmp_path / "data")


def test_any_importable_class_trains_and_its_run_opens_once_its_module_is_named(lightning, data):
    """A fork, like the installed command, does not look in the working folder by itself."""
    Path("my_classes.py").write_text(MINE)
    options = ["--model=my_classes.Mine", "--trainer.callbacks+=my_classes.Counting", "--resume=true"]
    assert in_a_fork(COMMAND, *tiny_fit(data, "run", *options)).returncode == 0
    assert Run(Path("run")).config()["model"]["class_path"] == "my_classes.Mine"
    refused = in_a_fork(COMMAND, "test", "--run_dir=run")
    assert refused.returncode == 2 and "my_classes.Mine" in refused.stderr and "--plugin" in refused.stderr
    assert in_a_fork(COMMAND, "test", "--run_dir=run", "--plugin=my_classes").returncode == 0
    lightning(*tiny_fit(data, "run", *options, epochs=3))
    lightning("fit", "--resume=true", "--run_dir=run", "--trainer.max_epochs=4", "--plugin=my_classes.py")
    assert Path("epochs.txt").read_text() == "0123"


def test_a_run_with_a_callback_of_ones_own_is_tested_without_it_but_not_resumed(lightning, data):
    Path("my_callback.py").write_text(MINE)
    Path("mine.yaml").write_text("trainer: {callbacks: [{class_path: my_callback.Counting}]}")
    metrics = lightning(*tiny_fit(data, "run", "--config=mine.yaml"), "--json").json
    assert lightning("test", "--run_dir=run", "--json").json.items() <= metrics.items()
    for command in (["--resume=true", "--run_dir=run"], ["--config=run/config.yaml"]):
        assert "name its file or module with --plugin" in lightning("fit", *command, code=2).err


def test_a_scheduler_alone_steers_the_models_own_optimiser(lightning, data):
    lightning(*tiny_fit(data, "run", "--lr_scheduler=ExponentialLR", "--lr_scheduler.gamma=0.5", epochs=3))
    groups = Checkpoint.read("run/checkpoints/last.ckpt").saved["optimizer_states"][0]["param_groups"]
    assert [(group["lr"], group["weight_decay"]) for group in groups] == [(0.01 / 8, 0.01), (0.01 / 8, 0)]


def test_a_limit_of_one_batch_is_not_taken_for_all(lightning, data):
    """The fault depends on the order of imports, so no fork will do."""
    arguments = tiny_fit(data, "run", "--data.batch_size=2", "--trainer.limit_train_batches=1")
    subprocess.run([sys.executable, "-m", "lightning_gsir", *arguments], check=True)
    assert Checkpoint.read("run/checkpoints/last.ckpt").saved["global_step"] == 2


def test_the_profiler_prints(lightning, data):
    assert "FIT Profiler Report" in in_a_fork(COMMAND, *tiny_fit(data, "run", "--trainer.profiler=simple")).stderr


def test_another_logger_gets_every_setting(lightning, data):
    lightning(*tiny_fit(data, "run", "--trainer.logger=CSVLogger", "--trainer.logger.save_dir=logs"))
    assert yaml.safe_load(next(Path("logs").rglob("hparams.yaml")).read_text()) == Run(Path("run")).config()


@pytest.mark.parametrize(
    "options",
    [
        "overfit_batches=1",
        "accumulate_grad_batches=2",
        "num_sanity_val_steps=2 enable_model_summary=true enable_progress_bar=true",
        "deterministic=true benchmark=false detect_anomaly=true inference_mode=false",
        "reload_dataloaders_every_n_epochs=1 min_epochs=1 max_time=00:00:00:00",
        "check_val_every_n_epoch=null val_check_interval=1 gradient_clip_val=1 gradient_clip_algorithm=value",
        "callbacks+=ModelCheckpoint callbacks.monitor=val/loss",
        "callbacks+=EarlyStopping callbacks.monitor=val/loss",
        "callbacks+=StochasticWeightAveraging callbacks.swa_lrs=0.01",
        "callbacks+=EMAWeightAveraging",
        "callbacks+=GradientAccumulationScheduler callbacks.scheduling={1:\t2}",
        "plugins+=lightning.pytorch.plugins.AsyncCheckpointIO",
        "precision=16-mixed",
    ],
)
def test_lightnings_options_work(lightning, data, options):
    given = [f"--trainer.{option}" for option in options.split(" ")]
    metrics = lightning(*tiny_fit(data, "run", "--data.batch_size=2", *given), "--json").json
    assert lightning("test", "--run_dir=run", "--json").json.items() <= metrics.items()


@pytest.mark.parametrize(
    "options",
    [
        "--trainer.barebones=true",
        "--trainer.precision=64-true",
        "--trainer.precision=bf16-true",
        "--trainer.strategy=fsdp",
        "--trainer.strategy=deepspeed",
        "--trainer.limit_train_batches=0",
        "--trainer.limit_test_batches=0.1",
        "--trainer.max_epochs=-1 --model.schedule=cosine",
        "--trainer.callbacks+=LearningRateMonitor",
        "--trainer.callbacks+=BatchSizeFinder",
        "--trainer.val_check_interval=99",
    ],
)
def test_lightnings_other_options_are_refused_before_training(lightning, data, options):
    lightning(*tiny_fit(data, "run", *options.split()), code=2)
    assert not Path("run").exists()


def test_a_function_is_a_metric_and_a_wrong_task_is_refused_early(lightning, data):
    head = "from lightning_gsir import METRICS\n@METRICS.register('queries')\n"
    Path("by_function.py").write_text(head + "def queries(predictions, gold): return len(predictions)")
    assert lightning(*tiny_fit(data, "run", "--plugin=by_function.py"), "--json").json["test/queries"] == 7
    Path("misspelt.py").write_text(head + "class Queries: task = 'retreival'")
    assert "Did you mean 'retrieval'" in lightning(*tiny_fit(data, "other", "--plugin=misspelt.py"), code=2).err
    assert not Path("other").exists()


def test_a_plugins_task_gets_load_score_and_report(lightning, small_demo, browser):
    plugin = ["--plugin", EXAMPLES / "my_task.py"]
    options = ["--model=counter", "--data.path", small_demo, "--data.batch_size=2", "--run_dir=run", "--json"]
    metrics = lightning("fit", *options, *plugin).json
    assert metrics["test/within_one"] > 0
    scores = lightning("score", "run", "--references", small_demo, "--json", *plugin).json
    assert scores["within_one"] == metrics["test/within_one"] and "cider" not in scores
    written = [json.loads(line) for line in Path("run/predictions.jsonl").read_text().splitlines()]
    assert [recipe.record() for recipe in load("run").predict(open_corpus(small_demo).recipes[-2:])] == written
    page = browser(lightning("report", "run", "--json", *plugin).json["page"])
    assert json.dumps(written[0]["extra"]) in page.inner_text("section")


@pytest.mark.parametrize(
    ("name", "options", "frozen"),
    [
        ("my_t5", ["--data.blind=true"], "t5.shared.weight"),
        ("my_sentence_retriever", [], "encoder.pooler.dense.weight"),
    ],
)
def test_a_baseline_on_a_pretrained_model(lightning, small_demo, name, options, frozen):
    source = (EXAMPLES / f"{name}.py").read_text()
    assert len(source.splitlines()) < 30 and "lightning_gsir." not in source
    given = ["--plugin", EXAMPLES / f"{name}.py", "--json"]
    options = [*options, "--data.path", small_demo, "--data.batch_size=2", "--trainer.limit_train_batches=1"]
    metrics = lightning("fit", "--model", name, *options, "--trainer.max_epochs=1", "--run_dir=run", *given).json
    assert lightning("test", "--run_dir=run", *given).json.items() <= metrics.items()
    module, checkpoint = load("run").module, Checkpoint.read("run")
    assert frozen in module.state_dict()
    assert checkpoint.weights.keys() == {name for name, w in module.named_parameters() if w.requires_grad}

    checkpoint.saved["lightning_gsir"]["left_out"][frozen] += 1  # as if the hub's model had been replaced
    with pytest.raises(UserError, match="are not those that the model was trained with"):
        checkpoint.restore()


def test_frozen_weights_that_nothing_could_load_again_stay_in(lightning, data):
    Path("half_frozen.py").write_text(
        MINE + "    def setup(self, stage):\n        self.network.words.requires_grad_(False)\n"
    )
    lightning(*tiny_fit(data, "run", "--model=half_frozen.Mine"))
    assert "network.words.weight" in Checkpoint.read("run").weights


def slowed(corpus, folder, factor):
    """The same recipes, filmed `factor` times as slowly."""
    recipes = open_corpus(corpus).recipes
    for recipe in recipes:
        recipe.features.fps /= factor
        recipe.video, recipe.duration, recipe.changes = None, None, []
        for step in recipe.steps:
            step.start, step.end = step.start * factor, step.end * factor
    write_corpus(recipes, folder)
    return folder


def test_init_from_measures_the_new_datas_step_lengths(lightning, small_demo, tmp_path):
    first = lightning("fit", "--config=segmenter", "--data.path", small_demo, "--run_dir=first", "--json").json
    options = ["--data.path", slowed(small_demo, tmp_path / "slow", 20), "--trainer.max_epochs=1", "--json"]
    second = lightning("fit", "--init_from=first", "--model.learning_rate=0", *options).json
    assert second["test/segment_f1"] == first["test/segment_f1"] > 80


@pytest.mark.parametrize("config", ["tagger", "parser"])
def test_init_from_adds_a_taggers_new_words(lightning, small_demo, tmp_path, config):
    lightning("fit", *tiny_options(config), "--data.path", small_demo, "--run_dir=first")
    recipes = open_corpus(small_demo).recipes
    recipes[0].graph.lines[0].words[0] = "Zürich"
    write_corpus(recipes, tmp_path / "other")
    lightning("fit", *tiny_options(config), "--init_from=first", "--data.path=other", "--run_dir=second")
    old, new = load("first").spec, load("second").spec
    assert new.words == [*old.words, "zürich"] and "ü" in new.characters[len(old.characters) :]


def test_batches_offer_raw_text_and_extra(small_demo, tmp_path):
    recipes = open_corpus(small_demo).recipes
    for recipe in recipes:
        recipe.extra, recipe.steps[0].extra = {"Cook": None}, {"tool": ["knife"]}
    write_corpus(recipes, tmp_path)

    def first(kind, split):
        data = kind(tmp_path, batch_size=1, eval_batch_size=1)
        batch = next(iter(getattr(data, f"{split}_dataloader")()))
        assert batch.extra == ({"Cook": None},)
        return batch, data.splits[split][batch.recipes[0]]

    batch, recipe = first(GsirData, "test")
    assert batch.changes.sentences[0] == recipe.steps[0].text and recipe.changes[0].action in batch.changes.phrases
    assert batch.changes.extra[0] == {"Cook": None, "tool": ["knife"]}
    batch, recipe = first(ProcedureData, "train")
    assert batch.sentences == [step.text for step in recipe.steps] and batch.step_extra[0][0] == {"tool": ["knife"]}
    batch, recipe = first(ProcedureData, "val")
    assert not any(batch.sentences) and sorted(batch.ingredients[0]) == sorted(recipe.ingredients)
    assert first(SegmentData, "train")[0].sentences and first(SegmentData, "test")[0].step_extra == ([],)
    assert first(FlowGraphData, "test")[0].graphs[0].words


def test_a_readers_own_options_reach_it_and_are_stored(lightning, data):
    Path("every_nth.py").write_text(
        "from dataclasses import dataclass, replace\n"
        "from lightning_gsir import READERS\n"
        "@READERS.register('every_nth')\n@dataclass\n"
        "class EveryNth(READERS['corpus']):\n"
        "    nth: int = 1\n"
        "    def read(self, path):\n"
        "        return replace(corpus := super().read(path), recipes=corpus.recipes[:: self.nth])\n"
    )
    assert "has no option 'nth'" in lightning(*tiny_fit(data, "run", "--data.reader_options.nth=2"), code=2).err
    lightning(*tiny_fit(data, "run", "--data.reader_options.nth=2", "--plugin=every_nth.py"))
    assert lightning("test", "--run_dir=run", "--json").json["test/gallery"] == 3
