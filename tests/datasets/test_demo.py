import numpy as np

from lightning_gsir.datasets.demo import write_demo
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.graph.changes import derive_changes


def test_recipes_are_synthetic_and_all_different(small_demo):
    recipes = open_corpus(small_demo).recipes
    assert all(recipe.synthetic for recipe in recipes)
    assert [recipe.split for recipe in recipes] == ["train"] * 16 + ["val"] * 2 + ["test"] * 2
    assert len({tuple(step.text for step in recipe.steps) for recipe in recipes}) == 20


def test_the_seed_decides_everything(tmp_path):
    def kitchen(name, seed):
        write_demo(tmp_path / name, 3, seed)
        return [file.read_bytes() for file in sorted((tmp_path / name).rglob("*.*"))]

    assert kitchen("a", 1) == kitchen("b", 1) != kitchen("c", 2)


def test_stored_features_are_those_of_the_videos(small_demo):
    recipe = open_corpus(small_demo).recipes[0]
    raw = recipe.model_copy(update={"features": None})
    stored, extracted = FeatureStore([recipe], None), FeatureStore([raw], "pixels")
    assert stored.encoder == extracted.encoder
    np.testing.assert_array_equal(stored.timeline(recipe)[0], extracted.timeline(raw)[0])


def test_graphs_text_and_changes_tell_of_the_same_flow(small_demo):
    def flow(changes):
        return [(change.step, change.action.lower(), change.object_from, change.destination_from) for change in changes]

    for recipe in open_corpus(small_demo).recipes:
        assert flow(derive_changes(recipe.graph, "en")) == flow(recipe.changes)
