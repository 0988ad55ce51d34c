from pathlib import Path

import pytest
from flow_graphs import graph_of
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.datasets.splits import fingerprint, hold_aside, marks, split_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus, Recipe, Step


def corpus(*fields):
    return Corpus(Path("data"), [Recipe(id=str(number), **own) for number, own in enumerate(fields)])


def ids(recipes):
    return sorted(recipe.id for recipe in recipes)


def test_the_default_is_80_10_10_whatever_the_files_order():
    data = corpus(*[{}] * 50)
    splits = split_corpus(data)
    assert [len(recipes) for recipes in splits.values()] == [40, 5, 5]
    data.recipes.reverse()
    assert ids(split_corpus(data)["test"]) == ids(splits["test"]) != ids(split_corpus(data, seed=1)["test"])


@given(st.lists(st.tuples(st.none() | st.integers(0, 9), st.none() | st.integers(0, 9)), max_size=20))
def test_folds_test_each_recipe_once_and_keep_groups_and_videos_whole(links):
    linked = [{"group": group, "video": f"{video}.mp4" if video else None} for group, video in links]
    data = corpus({}, {}, {}, *linked)
    folds = [split_corpus(data, fold, folds=3) for fold in range(3)]
    assert ids(recipe for fold in folds for recipe in fold["test"]) == ids(data.recipes)
    for train, other in [(fold["train"], fold["test"]) for fold in folds] + [hold_aside(data.recipes, 0.3)]:
        assert ids(train + other) == ids(data.recipes)
        for field in ("group", "video"):
            assert {getattr(r, field) for r in train} & {getattr(r, field) for r in other} <= {None}


def test_val_is_the_test_split_where_there_is_no_other():
    splits = split_corpus(corpus({"split": "train"}, {"split": "val"}))
    assert (ids(splits["val"]), ids(splits["test"])) == ([], ["1"])


def test_val_and_test_can_be_pooled():
    splits = split_corpus(corpus({"split": "train"}, {"split": "val"}, {"split": "test"}), pool_val=True)
    assert (ids(splits["val"]), ids(splits["test"])) == ([], ["1", "2"])


@pytest.mark.parametrize(
    ("fields", "fold", "message"),
    [
        ([{"split": "train"}, {"split": "test"}], 0, "splits of its own"),
        ([{"split": "train"}, {}], None, "no split is given for 1"),
        ([{"split": "train", "video": "a.mp4"}, {"split": "test", "video": "a.mp4"}], None, "a.mp4 is used by"),
        ([{}, {}], 0, "no fold 0 of 10"),
    ],
)
def test_splits_that_would_mislead_are_refused(fields, fold, message):
    with pytest.raises(UserError, match=message):
        split_corpus(corpus(*fields), fold)


USES = {
    "video": lambda path: {"video": path},
    "features": lambda path: {"features": {"path": path, "fps": 1}},
    "step photo": lambda path: {"steps": [{"image": path}]},
    "change photo": lambda path: {"changes": [{"action": "cut", "after": path}]},
}


def file(folder, name, content):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(content)
    return str(folder / name)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_copy_in_two_given_splits_is_refused(tmp_path, use):
    train = {"split": "train", **use(file(tmp_path, "a", "one"))}
    with pytest.raises(UserError, match=r"a is used by '0' in train and, as its copy .*b, by '1' in test"):
        split_corpus(corpus(train, {"split": "test", **use(file(tmp_path, "b", "one"))}))
    assert ids(split_corpus(corpus(train, {"split": "test", **use(file(tmp_path, "b", "two"))}))["test"]) == ["1"]


def test_empty_files_are_not_copies_of_each_other(tmp_path):
    data = corpus(*({"split": split, "video": file(tmp_path, split, "")} for split in ("train", "test")))
    assert ids(split_corpus(data)["test"]) == ["1"]


@pytest.mark.parametrize("use", [*USES.values(), lambda path: {"steps": [{"text": Path(path).read_text()}]}])
def test_copies_stay_together_in_the_splits_that_are_made(tmp_path, use):
    data = corpus(*(use(file(tmp_path, f"file{number}", str(number % 10))) for number in range(30)))
    parts = [*split_corpus(data).values(), *split_corpus(data, 1, 3).values(), *hold_aside(data.recipes, 0.3)]
    assert [len(part) for part in parts] == [24, 3, 3, 21, 0, 9, 21, 9]
    assert all(len(part) == 3 * len({int(recipe.id) % 10 for recipe in part}) for part in parts)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_marks_follow_the_content_and_not_the_names(tmp_path, use):
    trained = marks(Recipe(id="a", title="Soup", **use(file(tmp_path, "a", "one"))))
    (tmp_path / "link").symlink_to(tmp_path / "a")
    for same in file(tmp_path, "b", "one"), str(tmp_path / "link"):
        assert marks(Recipe(id="b", title="Salad", **use(same))) & trained
    assert not marks(Recipe(id="a", title="Soup", **use(file(tmp_path / "other", "a", "two")))) & trained


def test_only_a_recipe_without_readable_files_is_known_by_its_text(tmp_path):
    def of(*texts, **fields):
        return marks(Recipe(id=str(texts), steps=[Step(text=text) for text in texts], **fields))

    trained = of("Cut the crème.", "Mix 2 eggs")
    assert trained and trained == of("cut  the CRÈME", "Mix ２ eggs!")
    assert of("Mix.", video=str(tmp_path / "absent.mp4")) != of("Mix.", video=str(tmp_path / "lost.mp4"))
    assert len({marks(Recipe(id="a", steps=[Step(text="Mix.", start=start)])).pop() for start in (3, 40)}) == 2
    assert trained == marks(Recipe(id="b", graph=graph_of("Cut/Ac the crème . Mix 2 eggs", "")))
    assert not trained & (of("Cut the crème.", "Mix 3 eggs") | of("Cut the crème."))
    assert not trained & of("Cut the crème.", "Mix 2 eggs", video=file(tmp_path, "a.mp4", "one"))
    assert of("玉ねぎを切る。") == of("玉ねぎ を 切る") != of("玉ねぎを焼く")
    assert of() == set()


def test_the_fingerprint_is_that_of_old_checkpoints():
    assert fingerprint(Recipe(id="a", steps=[Step(text="Cut.", start=1)])) == "3a81d83085699e1d"
