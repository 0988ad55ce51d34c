"""Retrieval with pretrained text vectors, on a made-up encoder that knows what each word looks like."""

import json
import pickle

import numpy as np
import pytest
import torch
from tiny import forget_plugins, plain_trainer
from toy import write_toy

from lightning_gsir import ChangeRetriever, FlowRetriever, GsirData, load
from lightning_gsir.errors import UserError
from lightning_gsir.features.encoder import Encoder
from lightning_gsir.features.sentences import MULTILINGUAL_MODEL
from lightning_gsir.features.text_encoder import TextEncoder
from lightning_gsir.features.text_vectors import TextVectors, load_text_encoder
from lightning_gsir.registry import ENCODERS

WIDTH = 24


def look_of(text):
    vector = sum(np.random.default_rng([*word.encode()]).normal(size=WIDTH) for word in text.split())
    return (vector / np.linalg.norm(vector)).astype(np.float32)


class Looks(Encoder, TextEncoder):
    width = WIDTH

    def __init__(self, pretrained=True):
        pass

    def preprocess(self, image):
        raise AssertionError("The features are stored.")

    def text_vectors(self, texts, device):
        return np.stack([look_of(text) for text in texts])


@pytest.fixture(autouse=True)
def looks():
    ENCODERS.register("looks")(Looks)
    yield
    forget_plugins()
    load_text_encoder.cache_clear()


def write_corpus(folder, encoder="looks", language="en"):
    """No food is named twice. A picture shows its food, its recipe's kitchen, and noise."""
    random, records = np.random.default_rng(0), []
    for number in range(48):
        foods, kitchen = [f"food{number}{letter}" for letter in "abc"], random.normal(size=WIDTH) / 8
        np.save(folder / f"{number}.npy", [look_of(food) + kitchen + random.normal(size=WIDTH) / 8 for food in foods])
        changes = [{"action": "cut", "object": food, "after": row} for row, food in enumerate(foods)]
        for row, change in enumerate(changes[1:]):
            change |= {"before": row, "object_from": row}
        features = {"path": f"{number}.npy", "fps": 1, "encoder": encoder}
        split = "test" if number < 12 else "train"
        records.append({"id": str(number), "split": split, "language": language, "features": features})
        records[-1]["changes"] = changes
    (folder / "recipes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder


def trained(data, kind=ChangeRetriever, epochs=8, **options):
    torch.manual_seed(0)
    model, trainer = kind(data.spec, **options), plain_trainer(max_epochs=epochs, enable_checkpointing=False)
    trainer.fit(model, data)
    trainer.test(model, data, verbose=False)
    return model, trainer, model.scorer.evaluations["test"].scores


def test_it_finds_foods_that_training_never_named(tmp_path):
    write_corpus(tmp_path)
    _, _, reading = trained(data := GsirData(tmp_path, text_encoder="auto"), width=16)
    _, _, from_nothing = trained(GsirData(tmp_path), width=16)
    assert reading.values["r1"] > max(75, from_nothing.values["r1"] + 25)
    assert reading.controls["zero_shot"] == from_nothing.controls["zero_shot"]
    assert reading.controls["zero_shot"]["r1"] > 50 > reading.controls["cosine"]["r1"]
    assert reading.values["within_r1"] >= reading.values["r1"]
    assert reading.controls["random"]["within_r1"] == pytest.approx(100 / 3)
    assert reading.controls["cosine"]["within_r1"] == 0  # a before picture is in its recipe, and most like itself
    assert pickle.loads(pickle.dumps(data.texts("looks"))).rows(["cut"]) == pytest.approx(look_of("cut")[None])


def test_the_referee_distrusts_experts_that_learn_by_heart(tmp_path):
    model, _, _ = trained(GsirData(write_corpus(tmp_path), text_encoder="auto"), epochs=25, width=32, dropout=0.0)
    assert model.referee.trust[:2].max() < 0.5


def test_the_understudy_never_learns_from_the_referees_recipes(tmp_path):
    data = GsirData(write_corpus(tmp_path), text_encoder="auto")
    model = ChangeRetriever(data.spec, width=8)
    model.calibrate(data)
    batch = data.collate(data.splits["train"][:3], training=True)
    for positions, learner, idle in [((0, 1, 3), "understudy", "referee"), ((2, 5, 8), "referee", "understudy")]:
        batch.recipes = positions
        model.zero_grad()
        model.loss(batch).backward()
        assert any(weights.grad.any() for weights in getattr(model, learner).parameters())
        assert not any(weights.grad.any() for weights in getattr(model, idle).parameters())  # zeros, as DDP needs


def test_the_papers_model_reads_the_same_vectors(tmp_path):
    data = GsirData(write_corpus(tmp_path), text_encoder="auto")
    model, batch = FlowRetriever(data.spec, text_width=16), data.collate(data.splits["test"], training=True)
    batch.changes.phrase_vectors.requires_grad_()
    model.loss(batch).backward()
    with_gradient = batch.changes.phrase_vectors.grad.any(1).sum()
    assert not hasattr(model.network, "lstm") and with_gradient == 1 + 12  # the flow stands for all but the first food


@pytest.mark.parametrize(
    ("encoder", "language", "expected"),
    [
        ("looks", "en", "looks"),
        ("looks", "ja", MULTILINGUAL_MODEL),
        ("somebody/features", "en", MULTILINGUAL_MODEL),
        ("hf-hub:a-stranger/clip", "en", MULTILINGUAL_MODEL),
        ("pixels", "en", None),
    ],
)
def test_what_auto_stands_for(tmp_path, monkeypatch, encoder, language, expected):
    monkeypatch.setattr(TextVectors, "width", WIDTH)  # with no download
    data = GsirData(write_corpus(tmp_path, encoder, language), text_encoder="auto")
    assert (data.spec.text_encoder, data.text_side) == (expected, "looks" if expected == "looks" else None)


def test_a_few_sentences_need_no_download(tmp_path):
    assert GsirData(write_toy(tmp_path), text_encoder="auto").spec.text_encoder is None


def test_a_wrong_text_encoder_is_refused(tmp_path):
    with pytest.raises(UserError, match="'pixels' reads no text"):
        _ = GsirData(write_corpus(tmp_path), text_encoder="pixels").spec
    other = GsirData(tmp_path, text_encoder="siglip")
    other.given.add("text_encoder")
    with pytest.raises(UserError, match="trained with looks"):
        other.adopt(GsirData(tmp_path, text_encoder="auto").spec)


def test_short_recipes_fill_a_batch_unless_its_size_is_given(tmp_path):
    filled, given = (GsirData(write_corpus(tmp_path), batch_size=2, batch_queries=30) for _ in range(2))
    given.given.add("batch_size")
    again = [GsirData(**data.config()["init_args"]) for data in (filled, given)]
    assert [data.config()["init_args"]["batch_size"] for data in (filled, given, *again)] == [10, 2, 10, 2]


def test_search_in_two_stages_finds_what_scoring_every_pair_does(tmp_path, monkeypatch):
    data = GsirData(write_corpus(tmp_path), text_encoder="auto")
    _, trainer, scores = trained(data, epochs=3, width=16)
    trainer.save_checkpoint(tmp_path / "model.ckpt")
    finder, recipes = load(tmp_path / "model.ckpt", "cpu"), data.splits["test"]
    answers = np.concatenate([np.load(recipe.features.path) for recipe in recipes])
    np.save(gallery := tmp_path / "gallery.npy", answers)
    monkeypatch.setattr(Looks, "text_vectors", None)  # cached queries must not need the text encoder
    found = finder.search(recipes, gallery, top=1)
    assert 100 * np.mean(found.pictures[:, 0] == np.arange(36)) == pytest.approx(scores.values["r1"])

    np.save(gallery, np.concatenate([answers, np.random.default_rng(1).normal(size=(6_000, WIDTH)) / 4]))
    staged = finder.search(recipes, gallery, top=3)
    monkeypatch.setattr("lightning_gsir.modules.retriever.base.LARGE_GALLERY", 10**6)
    exact = finder.search(recipes, gallery, top=3)
    assert np.mean(staged.pictures[:, 0] == exact.pictures[:, 0]) > 0.9
    assert (np.diff(staged.scores) <= 0).all() and (staged.scores <= exact.scores + 1e-4).all()

    np.save(gallery, answers[:, :5])
    with pytest.raises(UserError, match="two widths"):
        finder.search(recipes, gallery)
    with pytest.raises(UserError, match="gallery is empty"):
        finder.search(recipes, [])


def test_half_precision_gives_a_finite_loss(tmp_path):
    data = GsirData(write_corpus(tmp_path), text_encoder="auto")
    model, batch = ChangeRetriever(data.spec, width=8).eval(), data.collate(data.splits["train"], training=True)
    model.calibrate(data)
    with torch.autocast("cpu", torch.bfloat16):
        halved = model.loss(batch)
    assert halved.isfinite() and halved == model.loss(batch)
