"""Models and data modules under Lightning's own `Trainer`, with its defaults."""

import gc
import logging
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from lightning import seed_everything
from lightning.pytorch.callbacks import BasePredictionWriter, EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from tiny import TINY, TRAINABLE, plain_trainer, tiny_model_and_data
from torch.utils.data import DataLoader, Subset
from toy import toy_records, write_toy

import lightning_gsir
from lightning_gsir import ChangeRetriever, GsirData, Mart, ProcedureData, Recipe, UserError, fit, load
from lightning_gsir.registry import DATA_MODULES, MODULES
from lightning_gsir.runs.folder import Run
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.lightning_cli import Setup

pytestmark = pytest.mark.usefixtures("lightning")  # for its empty folder


@pytest.fixture
def toy(tmp_path):
    return write_toy(tmp_path / "toy")


def retriever(data, **options):
    seed_everything(0)
    return ChangeRetriever(data.spec, width=8, **options)


@pytest.mark.parametrize("config", TRAINABLE)
def test_fit_validate_test_and_predict_with_the_data_module_and_with_its_loaders(lightning, small_demo, config):
    outcomes = []
    short = ["--data.text_positions=6"] * (read_config(config)["data"]["class_path"] == "procedure")
    for with_loaders in (False, True):
        model, data = tiny_model_and_data(config, small_demo, "--data.batch_size=4", *short)
        train, val, test, predict = [
            getattr(data, f"{split}_dataloader")() if with_loaders else data
            for split in ("train", "val", "test", "predict")
        ]
        best = ModelCheckpoint(f"{with_loaders}", monitor=model.monitor, mode="max")
        trainer = plain_trainer(callbacks=[best])
        trainer.fit(model, train, val if with_loaders else None)
        [validated] = trainer.validate(model, val, ckpt_path="best", verbose=False)
        [tested] = trainer.test(model, test, verbose=False)
        predicted = [prediction for batch in trainer.predict(model, predict) for prediction in batch]
        assert validated[model.monitor] == best.best_model_score and validated["val/loss"] > 0
        outcomes.append((validated, tested, sorted(predicted, key=lambda prediction: prediction.id)))
    assert outcomes[0] == outcomes[1]

    reloaded, fresh = type(model).load_from_checkpoint(best.best_model_path), type(data)(small_demo)
    assert plain_trainer().test(reloaded, fresh, verbose=False) == [tested]
    assert load(best.best_model_path).predict(fresh.splits["test"]) == outcomes[0][2]
    by_command = lightning("test", "--ckpt_path", best.best_model_path, "--json").json
    assert {name: by_command[name] for name in tested} == pytest.approx(tested)


@pytest.mark.parametrize("weights_only", [False, True])
def test_a_checkpoint_holds_the_averaged_weights_that_it_was_chosen_on(toy, weights_only):
    data, best = GsirData(toy, batch_size=1), ModelCheckpoint(monitor="val/loss", save_weights_only=weights_only)
    model = retriever(data, average_decay=0.9, learning_rate=0.1)
    plain_trainer(callbacks=[best], max_epochs=3).fit(model, data)
    [again] = plain_trainer().validate(ChangeRetriever.load_from_checkpoint(best.best_model_path), data, verbose=False)
    assert again["val/loss"] == best.best_model_score


def test_resuming_repeats_an_unbroken_run_whatever_the_seed_then(toy):
    data, each = GsirData(toy, batch_size=2, shift=0.3), ModelCheckpoint("each", "{epoch}", save_top_k=-1)
    whole = retriever(data, average_decay=0.9)
    plain_trainer(callbacks=[each], max_epochs=4).fit(whole, data)
    seed_everything(7)
    resumed = ChangeRetriever(data.spec, width=8, average_decay=0.9)
    plain_trainer(max_epochs=4).fit(resumed, GsirData(toy, batch_size=2, shift=0.3), ckpt_path="each/epoch=1.ckpt")
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)


def test_a_checkpoint_that_would_never_be_saved_is_refused(tmp_path):
    records = [record | {"split": record["split"].replace("val", "train")} for record in toy_records()]
    data = GsirData(write_toy(tmp_path / "no-val", records))
    with pytest.raises(UserError, match="holdout"):
        plain_trainer(callbacks=[ModelCheckpoint(monitor="val/r1", mode="max")]).fit(retriever(data), data)


def test_our_fit_changes_no_result(toy):
    data, best = GsirData(toy, batch_size=2), ModelCheckpoint(monitor="val/r1", mode="max", save_top_k=-1)
    plain_trainer(callbacks=[best], max_epochs=5).fit(retriever(data), data)
    results = fit(ours := retriever(data), data, "run", max_epochs=5)
    *_, latest_best = (path for path, score in best.best_k_models.items() if score == best.best_model_score)
    theirs = ChangeRetriever.load_from_checkpoint(latest_best)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    assert pickle.loads(pickle.dumps(ours)).spec == ours.spec
    assert fit(retriever(data), data, "run", resume=True, max_epochs=5) == results


def test_a_model_keeps_its_vocabulary_and_its_encoder_on_new_data(toy, tmp_path):
    model = retriever(data := GsirData(toy))
    plain_trainer().fit(model, data)
    records = toy_records()
    for record in records[2:5]:  # training recipes
        record["changes"][0] |= {"action": "aaa", "object": "aab"}
    other = GsirData(write_toy(tmp_path / "other", records))
    assert other.spec.tokenizer != model.spec.tokenizer
    scores = [plain_trainer().validate(model, each, verbose=False) for each in (data, other, other.val_dataloader())]
    assert scores[0] == scores[1] == scores[2] and other.spec.tokenizer != model.spec.tokenizer

    records = [record | {"features": record["features"] | {"encoder": "toy/two"}} for record in records]
    with pytest.raises(UserError, match=r"trained on features of toy/one .* toy/two"):
        plain_trainer().test(model, third := GsirData(write_toy(tmp_path / "third", records)))
    assert third.spec.encoder == "toy/two"
    plain_trainer(callbacks=[best := ModelCheckpoint()]).fit(model, data)
    with pytest.raises(UserError, match="trained on other data"):
        plain_trainer().test(retriever(other), other, ckpt_path=best.best_model_path)


def test_mismatched_data_and_loaders_are_refused(toy, small_demo):
    model = retriever(data := GsirData(toy))
    with pytest.raises(UserError, match="takes a GsirData, not a ProcedureData"):
        plain_trainer().fit(model, ProcedureData(small_demo))
    with pytest.raises(UserError, match="never scored on its training recipes"):
        plain_trainer().test(model, data.train_dataloader())
    with pytest.raises(UserError, match="one loader for each split"):
        plain_trainer().test(model, [data.val_dataloader(), data.test_dataloader()])


def test_patience_stops_unless_the_trainer_has_its_own(toy):
    data = GsirData(toy)
    for callbacks, epochs in ([], 3), ([EarlyStopping("val/r1", patience=4, mode="max")], 5):
        trainer = plain_trainer(max_epochs=20, callbacks=callbacks)
        trainer.fit(retriever(data, patience=2, learning_rate=0), data)
        assert trainer.current_epoch == epochs


def test_predict_gives_ranks_in_the_whole_gallery(toy):
    model = retriever(data := GsirData(toy, eval_batch_size=1))
    [[first], [second]] = plain_trainer().predict(model, data)
    assert (first.id, len(first.ranks), second.id, len(second.top[0])) == ("tomato-0", 3, "egg-5", 7)


def test_a_writer_gets_the_finished_predictions_and_a_trainer_serves_another_model(toy):
    class Writer(BasePredictionWriter):
        def write_on_epoch_end(self, trainer, module, predictions, batch_indices):
            self.ranks = [len(ranking.ranks) for batch in predictions for ranking in batch]

    data, trainer = GsirData(toy), plain_trainer(callbacks=[writer := Writer("epoch")])
    trainer.predict(retriever(data, average_decay=0.5, patience=1), data)
    trainer.fit(second := retriever(data), data)
    torch.testing.assert_close(second.state_dict(), fit_alone(retriever(data), data))
    assert writer.ranks == [3, 4]


def fit_alone(model, data):
    plain_trainer().fit(model, data)
    return model.state_dict()


def test_a_run_whose_patience_ran_out_does_not_go_on(toy):
    data = GsirData(toy)
    for _ in range(2):
        fit(retriever(data, patience=1, learning_rate=0), data, "run", resume=True)
        assert len(Run(Path("run")).curves()) == 2


def test_overfit_batches_repeats_the_same_whole_batches(toy, monkeypatch):
    model, seen = retriever(data := GsirData(toy, batch_size=2)), []
    monkeypatch.setattr(model, "on_train_batch_start", lambda batch, _: seen.append(list(batch.recipes)))
    plain_trainer(overfit_batches=2).fit(model, data)
    assert seen[:2] == seen[2:] and [len(batch) for batch in seen] == [2] * 4


def test_a_data_set_is_indexable_and_serves_a_loader_of_ones_own(toy):
    model = retriever(data := GsirData(toy))
    train, test = data.dataset("train"), data.dataset("test")
    assert len(train) == 6 and isinstance(train[0], Recipe) and train[-1].id == "tomato-9"
    trainer = plain_trainer()
    trainer.fit(model, DataLoader(train, 4, shuffle=True, collate_fn=train.collate))
    [scores] = trainer.test(model, DataLoader(Subset(test, [1]), collate_fn=test.collate), verbose=False)
    assert trainer.global_step == 4 and scores["test/gallery"] == 4


def test_any_logger_gets_the_config(toy):
    logger = CSVLogger("logs")
    plain_trainer(logger=logger).fit(retriever(data := GsirData(toy, batch_size=3)), data)
    with open(f"{logger.log_dir}/hparams.yaml") as file:  # noqa: PTH123
        config = yaml.unsafe_load(file)
    assert (config["model"]["init_args"]["width"], config["data"]["init_args"]["batch_size"]) == (8, 3)


def test_a_subclass_that_fixes_an_option_of_its_base_reloads(toy):
    class Steady(ChangeRetriever):
        def __init__(self, spec, **kwargs):
            super().__init__(spec, schedule="constant", width=spec.picture_width, **kwargs)

    fit(Steady((data := GsirData(toy)).spec, dropout=0.2), data, "run", max_epochs=1)
    module = load("run").module
    assert type(module) is Steady and module.network.dropout.p == 0.2


@pytest.mark.parametrize("config", TINY)
def test_a_models_defaults_are_its_configs(config):
    given = Setup([read_config(config)], [])
    assert (
        Setup([{"model": {"class_path": MODULES.name_of(given.classes["model"])}}], []).model_options
        == given.model_options
    )


def test_every_model_and_data_module_is_public():
    public = {getattr(lightning_gsir, name) for name in lightning_gsir.__all__}
    assert {registry[name] for registry in (MODULES, DATA_MODULES) for name in registry.built_in} <= public


def process_settings():
    levels = [logging.getLogger(name).level for name in ("lightning.pytorch", "transformers")]
    return gc.get_threshold(), gc.get_freeze_count(), torch.backends.cuda.cudnn_sdp_enabled(), levels, dict(os.environ)


def test_the_library_leaves_the_process_alone(small_demo, monkeypatch):
    monkeypatch.setattr(gc, "disable", pytest.fail)
    monkeypatch.setattr("platform.libc_ver", pytest.fail)  # asked before malloc is tuned
    before, data = process_settings(), ProcedureData(small_demo)
    fit(Mart(data.spec, width=8, heads=2, layers=1), data, "run", max_epochs=1)
    assert process_settings() == before


def test_importing_the_package_and_a_task_imports_no_torch():
    script = "import sys, lightning_gsir as g; [g.TASKS[n] for n in g.TASKS]; g.Recipe\n"
    script += "assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
