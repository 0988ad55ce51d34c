import json
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

from lightning_gsir.datamodules.procedure import ProcedureData
from lightning_gsir.datasets.captions.mart_format import read_mart_predictions
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.features.pixels import PixelEncoder
from lightning_gsir.features.siglip import SiglipEncoder
from lightning_gsir.modules.generator.copying.recall import Recall
from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.pipelines.predictor import load
from lightning_gsir.schema import Features, Recipe, Step

EXAMPLE = Path(__file__).parents[2] / "docs/examples/my_generator.py"
SMALL = ["--model.width=32", "--model.heads=2", "--model.learning_rate=7e-3", "--trainer.precision=32-true"]
SMALL += ["--trainer.enable_checkpointing=false", "--data.min_count=1", "--data.min_batches=1"]
FOODS = ["egg", "red onion", "salt", "rice", "leek", "tofu"]


def write_kitchen(folder, sentences=("cut the {}", "fry the {}"), foods=FOODS, tested=None, encoder=None, **fields):
    """Each step's row says its verb and its food. The list has one food more than is used."""
    folder.mkdir()
    random, recipes = Random(0), []
    for number in range(40):
        names = tested if tested and number >= 32 else foods
        *used, spare = random.sample(range(len(names)), 3)
        verbs = [random.randrange(2) for _ in used]
        own = 1e-6 * np.random.default_rng([number, *folder.name.encode()]).random()  # so that no two are copies
        np.save(folder / f"{number}.npy", np.hstack([np.eye(2)[verbs], np.eye(6)[used]]) + own)
        steps = [
            Step(text=sentences[verb].format(names[food]), ingredients=[j], needs=[0] * (j * verb))
            for j, (verb, food) in enumerate(zip(verbs, used, strict=True))
        ]
        recipe = Recipe(
            id=f"{foods[0]}-{number}",
            split="train" if number < 32 else "test",
            ingredients=[names[food] for food in (*used, spare)],
            features=Features(path=str(folder / f"{number}.npy"), per_step=True, encoder=encoder),
            steps=steps,
            **fields,
        )
        recipes.append(recipe)
    write_corpus(recipes, folder)
    return folder


def fit(lightning, config, data, *options, epochs=1, run="run"):
    arguments = ["--config", config, "--data.path", data, "--run_dir", run, f"--trainer.max_epochs={epochs}", "--json"]
    lightning("fit", *arguments, *options)
    lines = Path(run, "predictions.jsonl").read_text().splitlines()
    return json.loads(Path(run, "metrics.json").read_text()), [Recipe(**json.loads(line)) for line in lines]


@pytest.mark.parametrize("config", ["mart", "transformer_xl", "structure_aware"])
def test_the_papers_models_learn_from_the_pictures(lightning, tmp_path, config):
    options = [*SMALL, "--model.layers=1", "--model.dropout=0", "--data.ingredients=none", "--data.batch_size=32"]
    metrics, predicted = fit(lightning, config, write_kitchen(tmp_path / "data"), *options, epochs=70)
    assert metrics["test/bleu1"] > 90
    assert ("test/trivial/step_step_f1" in metrics) == (config == "structure_aware")
    in_marts_format = read_mart_predictions(Path("run/predictions_mart.json"))
    assert [[s.text for s in r.steps] for r in in_marts_format] == [[s.text for s in r.steps] for r in predicted]


def test_the_copy_generator_copies_unseen_names_that_match_the_pictures(lightning, tmp_path, monkeypatch):
    unseen = ["Sea Bass", "yuzu", "okra", "miso paste", "kale", "natto"]
    vectors = {name: np.eye(8)[2 + place] for names in (FOODS, unseen) for place, name in enumerate(names)}
    monkeypatch.setattr(SiglipEncoder, "encode_text", lambda self, texts: np.array([vectors[t] for t in texts]))
    data = write_kitchen(tmp_path / "data", tested=unseen, encoder="siglip")
    options = [*SMALL, "--data.name_prompt=NAME", "--data.recurring=0", "--model.picture_dropout=0.1"]
    metrics, predicted = fit(lightning, "procedure", data, *options, epochs=40)
    assert min(metrics[f"test/{key}"] for key in ("bleu1", "ingredient_step_f1", "step_step_f1")) > 85
    gold = open_corpus(data).recipes[32:]
    assert [recipe.ingredients for recipe in predicted] == [recipe.ingredients for recipe in gold]
    blind, _ = fit(lightning, "procedure", data, *options, "--data.blind=true", epochs=10, run="blind")
    assert blind["test/ingredient_f1"] < 70


def test_a_recalled_sentence_needs_its_ingredients_on_the_list_or_no_list(lightning, tmp_path):
    data = write_kitchen(tmp_path / "data", sentences=("Cut the {}!", "Fry the {}!"))
    fit(lightning, "procedure", data, *SMALL, "--data.recurring=1", "--model.picture_dropout=0", epochs=30)
    gold, trained = open_corpus(data).recipes[0], load("run")
    bare, other = trained.predict([gold.model_copy(update={"ingredients": names}) for names in ([], ["kale"])])
    assert [step.text for step in bare.steps] == [step.text for step in gold.steps]
    assert all("kale" in step.text for step in other.steps)


def test_recall_settles_an_unclear_step_by_its_neighbours():
    recall = Recall(Sizes(9, 4, width=8), 5, [[1, 2], [3, 4], [3, 4]], picture_dropout=0)
    evidence = torch.tensor([[0.0, 9, 0, 0, 0], [0, 0, 2, 0, 4]])
    assert recall.likeliest(evidence).tolist() == [1, 2]


def test_japanese_and_new_words_after_init_from(lightning, tmp_path):
    japanese = {"sentences": ("{}を切ります", "{}を炒めます"), "language": "ja"}
    first = write_kitchen(tmp_path / "first", foods=["卵", "塩", "米"], **japanese)
    second = write_kitchen(tmp_path / "second", foods=["豆腐", "白菜", "大根"], **japanese)
    fit(lightning, "procedure", first, *SMALL, run="start")
    metrics, _ = fit(lightning, "procedure", second, *SMALL, "--init_from=start", epochs=25)
    before, after = (load(run).module.tokenizer.vocabulary for run in ("start", "run"))
    assert after[: len(before)] == before and "腐" in after[len(before) :]
    assert metrics["test/bleu1"] > 85


@pytest.mark.parametrize("config", ["mart", "transformer_xl", "structure_aware", "procedure"])
def test_densecaps_layout_with_one_and_forty_steps_no_list_and_short_clips(lightning, tmp_path, config):
    (features := tmp_path / "yc2/training").mkdir(parents=True)
    for split in ("train", "val"):
        videos = {}
        for steps, listed in (1, []), (40, ["egg", "egg", " "]), (3, []):
            name = f"{split}{steps}".ljust(11, "x")
            times = [[step, step + (0.1, 3)[step % 2]] for step in range(steps)]
            sentences = [f"beat egg {'again ' * (step % 3)}" for step in range(steps)]
            videos[f"v_{name}"] = {"duration": 45, "timestamps": times, "sentences": sentences, "ingredients": listed}
            for part, width in ("resnet", 6), ("bn", 3):
                np.save(features / f"{name}_{part}.npy", np.random.default_rng([*name.encode()]).random((90, width)))
            with (features.parent / "yc2_duration_frame.csv").open("a") as durations:
                durations.write(f"{name},45,1350\n")
        (features.parent / f"yc2_{split}_anet_format.json").write_text(json.dumps(videos))
    options = ["--model.width=8", "--model.heads=2", "--data.batch_size=1", "--data.eval_batch_size=1"]
    metrics, predicted = fit(
        lightning, config, features.parent, *options, "--data.text_positions=5", "--data.holdout=0"
    )
    assert [len(recipe.steps) for recipe in predicted] == [1, 40, 3]
    assert metrics["protocol"] == "mart" and load("run").spec["picture_width"] == 9


def test_a_blind_model_reads_no_picture_and_starts_from_word_vectors(lightning, tmp_path):
    data = write_kitchen(tmp_path / "data")
    for features in data.glob("*.npy"):
        features.unlink()
    Path("glove.txt").write_text("tofu 7 -7\n")
    options = ["--model.word_width=2", "--model.word_vectors=glove.txt", "--model.learning_rate=1e-6"]
    fit(lightning, "mart", data, *SMALL, "--data.blind=true", *options)
    Path("glove.txt").unlink()
    module = load("run").module
    [tofu] = module.tokenizer.encode("tofu")
    assert module.network.embed.word.weight[tofu].tolist() == pytest.approx([7, -7], abs=0.01)


def test_the_template_deals_out_the_list(lightning, tmp_path):
    _, predicted = fit(lightning, "template", write_kitchen(tmp_path / "data"), "--data.ingredients=listed")
    first, second, third = predicted[0].ingredients
    assert [s.text for s in predicted[0].steps] == [f"add {first} and {second} to the pan", f"add {third} to the pan"]


def test_lists_are_shuffled_anew_in_training_and_alike_in_testing(tmp_path):
    data = ProcedureData(path=str(write_kitchen(tmp_path / "data")))
    data.setup("fit")

    def lists(loader, epoch=None):
        if epoch is not None:
            loader.sampler.set_epoch(epoch)
        return {recipe.id: recipe.ingredients for batch in loader for recipe in batch.shown}

    assert lists(data.train_dataloader(), 0) != lists(data.train_dataloader(), 1)
    listed = {recipe.id: recipe.ingredients for recipe in data.splits["test"]}
    assert lists(data.test_dataloader()) == lists(data.test_dataloader()) != listed


def test_a_small_corpus_gets_smaller_batches_and_every_recipe_once(tmp_path):
    data = ProcedureData(path=str(write_kitchen(tmp_path / "data")), batch_size=16, min_batches=10)
    batches = data.training_batches(list(range(32)), Random(0))
    assert len(batches) == 11 and sorted(index for batch in batches for index in batch) == list(range(32))


def test_a_picture_encoder_trains_inside_a_generator(lightning, small_demo, monkeypatch):
    def with_weights(self, pretrained=True):
        self.network, self.width = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(768, 8)), 8

    monkeypatch.setattr(PixelEncoder, "__init__", with_weights)
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").resolve()))  # these are not the real encoder's features
    options = [*SMALL, "--data.finetune=true", "--data.encoder=pixels", "--data.clip_positions=4"]
    options += ["--data.batch_size=1", "--data.eval_batch_size=1"]
    options += [f"--trainer.limit_{split}_batches=1" for split in ("train", "val", "test")]
    weights = []
    for rate in (0, 0.01):
        fit(lightning, "procedure", small_demo, *options, f"--model.encoder_learning_rate={rate}", run=f"{rate}")
        weights.append(next(load(f"{rate}").module.picture_encoder.parameters()))
    assert not torch.equal(*weights)


def test_the_example_in_the_docs_is_a_short_generator_that_learns(lightning, tmp_path):
    assert len(EXAMPLE.read_text().splitlines()) < 40
    options = ["--data.path", write_kitchen(tmp_path / "data"), "--model.learning_rate=0.02", "--model.width=32"]
    outcome = lightning("fit", "--plugin", EXAMPLE, "--model", "my_generator", *options, "--run_dir=run", "--json")
    assert outcome.json["test/bleu1"] > 90


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--model.width=50", "not a multiple"),
        ("--model.beams=0", "model.beams"),
        ("--data.protocol=mrat", "Did you mean 'mart'"),
        ("--data.text_positions=2", "text_positions"),
    ],
)
def test_a_wrong_option_is_named(lightning, tmp_path, option, message):
    data = write_kitchen(tmp_path / "data")
    assert message in lightning("fit", "--config", "mart", "--data.path", data, option, code=2).err


def test_our_config_cuts_no_training_sentence(lightning, tmp_path):
    kitchen = write_kitchen(
        tmp_path / "kitchen", sentences=("cut the {}", "stir " * 70 + "the {}"), foods=list("abcdef")
    )
    options = ["--run_dir=run", "--trainer.max_epochs=1", "--model.samples=0"]
    assert "are cut" not in lightning("fit", "--config=procedure", f"--data.path={kitchen}", *SMALL, *options).err
    assert load("run").spec["text_positions"] == 74
