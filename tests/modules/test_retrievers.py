"""What a query may see, and that the retrievers learn."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from toy import toy_records, write_toy

import lightning_gsir
from lightning_gsir.datamodules.gsir import GsirData
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.registry import MODULES


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    data = GsirData(path=str(write_toy(tmp_path_factory.mktemp("toy"))), shift=0.5)
    data.setup("fit")
    return data


def model_of(name, data):
    torch.manual_seed(0)
    model = MODULES[name](data.spec, **({} if name == "change_retriever" else {"text_width": 16, "word_width": 8}))
    if name == "change_retriever":
        model.calibrate(data)
        model.network.finetunes = True  # so that every way from a picture to a score has a gradient
    return model.eval()


@pytest.mark.parametrize(
    ("name", "may_see"),
    [
        ("retriever", [[0], [3], [6], []]),
        ("flow_retriever", [[0], [3], [0, 3, 6], [0, 3, 6]]),
        ("change_retriever", [[0], [3], [0, 3, 6], [0, 3, 6]]),
    ],
)
def test_a_score_depends_only_on_the_lineages_before_pictures_and_the_one_candidate(data, name, may_see):
    model, recipes = model_of(name, data), data.corpus.recipes[1:3]
    batch = data.collate(recipes, training=False)
    rows = [0, 2, 3, 5, 6, 8, 11]  # of the first recipe, in the order of the batch's pictures
    torch.testing.assert_close(batch.pictures[:7], data.picture_rows(recipes[0], list(map(float, rows))))
    batch.pictures.requires_grad_()
    scores = model.similarity(*model(batch))
    for query, seen in enumerate(may_see):
        [gradient] = torch.autograd.grad(scores[query, -1], batch.pictures, retain_graph=True)
        assert gradient.any(1).nonzero()[:, 0].tolist() == [*map(rows.index, seen), len(batch.pictures) - 1]


def test_a_batch_holds_no_times_or_names(data):
    """Other moments with the same pictures, and another id, give the very same input."""
    recipe = data.corpus.recipes[0]
    later = [c.model_copy(update={"before": c.before + 0.5, "after": c.after + 0.5}) for c in recipe.changes]
    one, other = (data.collate([r], False) for r in (recipe, recipe.model_copy(update={"id": "x", "changes": later})))
    assert repr(one) == repr(other)


@given(st.integers(0, 999))
def test_a_shift_moves_a_recipes_times_together(data, epoch):
    recipe = data.corpus.recipes[1]
    data._drawing_for = epoch
    shifted = data.shifted(recipe, data.random(recipe))
    offsets = {round(new.after - old.after, 6) for new, old in zip(shifted.changes[:2], recipe.changes, strict=False)}
    assert offsets != {0} and (len(offsets) == 1 or shifted.changes[0].after == 0 or shifted.changes[1].after == 8)
    assert all(0 <= change.after <= 11 for change in shifted.changes)


def test_the_gallery_holds_a_shared_picture_once(lightning, tmp_path):
    records = toy_records()
    records[0]["changes"][1]["after"] = 2.9  # the same row as the first change's
    records.append({"id": "no changes", "split": "test"})
    options = ["--data.path", write_toy(tmp_path / "data", records), "--trainer.max_epochs=1", "--json"]
    assert lightning("fit", "--config=gsir", *options).json["test/gallery"] == 6


def test_the_demo_doubles_the_cosine_control_and_retrieves_from_python(lightning):
    metrics = lightning("fit", "--config=gsir", "--trainer.max_epochs=10", "--run_dir=run", "--json").json
    assert metrics["test/r1"] >= 2 * metrics["test/cosine/r1"] > 0
    retriever, found = lightning_gsir.load("run"), []
    for recipe in open_corpus("demo").recipes[-5:]:
        change, gallery = recipe.changes[0], [change.after for change in recipe.changes]
        ranked = retriever.retrieve(
            change.action, change.object, gallery, change.destination, change.before, recipe.video
        )
        assert sorted(picture for picture, _ in ranked) == sorted(gallery)
        found.append(ranked[0][0] == change.after)
    assert sum(found) >= 4


def test_real_salads(lightning, real_data):
    metrics = lightning("fit", "--config=gsir", "--data.path", real_data / "corpora/salads50_split1", "--json").json
    assert metrics["test/r10"] >= 55 and metrics["test/r1"] >= 2 * metrics["test/cosine/r1"]
    assert (metrics["test/random/r10"], metrics["test/cosine/r1"]) == pytest.approx((5.6, 12.8), abs=0.1)


def test_many_pairs_are_judged_in_parts_with_the_same_gradient(data, monkeypatch):
    model, batch, gradients = model_of("change_retriever", data), data.collate(data.corpus.recipes, True), []
    for pairs in (10**6, 100):
        monkeypatch.setattr("lightning_gsir.modules.retriever.change_network._PAIRS_AT_ONCE", pairs)
        gradients.append(torch.autograd.grad(model.loss(batch), list(model.parameters())))
    torch.testing.assert_close(*gradients)
