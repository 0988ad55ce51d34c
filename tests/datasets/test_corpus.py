import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from toy import toy_records, write_toy

from lightning_gsir import limits
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.files import atomic
from lightning_gsir.schema import Recipe


def test_a_corpus_written_elsewhere_still_finds_its_files(tmp_path):
    original = open_corpus(write_toy(tmp_path / "a"))
    write_corpus(original.recipes, tmp_path / "deep" / "b")
    assert '"../../a/features/0.npy"' in (tmp_path / "deep/b/recipes.jsonl").read_text()
    assert open_corpus(tmp_path / "deep" / "b").recipes == original.recipes


def test_a_file_as_windows_saves_it_reads_like_a_clean_one(tmp_path):
    clean = open_corpus(write_toy(tmp_path)).recipes
    text = (tmp_path / "recipes.jsonl").read_text()
    text = text.replace('"id"', '"ID"').replace('"train"', '"Train"').replace("features/", "features\\\\")
    (tmp_path / "recipes.jsonl").write_bytes(("\ufeff\n" + text.replace("\n", "\r\n\r\n")).encode())
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert open_corpus(tmp_path).recipes == clean


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "b",', "line 2: broken JSON"),
        ('{"id": "a"}', "line 2: the id 'a' is also on line 1"),
        ('{"id": "b", "ingrediants": []}', "unknown field 'ingrediants'. Did you mean 'ingredients'?"),
        ('{"id": "b", "steps": [{"start": 5, "end": 2}]}', r"steps\[0\]: the step ends at 2 s"),
        ('{"id": "b", "steps": [{"needs": [0]}]}', "only earlier steps"),
        ('{"id": "b", "steps": [{"start": NaN}]}', r"steps\[0\].start"),
        ('{"id": "b", "video": "https://example.org/a.mp4"}', "not a local path"),
        ('{"id": "b", "features": {"path": "a.npy"}}', 'either "fps" or "per_step"'),
        ('{"id": "b", "changes": [{"action": "cut", "after": -1}]}', "outside the video"),
        ('{"id": "b", "changes": [{"action": "cut", "object_from": 0}]}', "changes 0 -> 0 form a cycle"),
        ('{"id": "b", "changes": [{"action": "cut", "object_from": 4}]}', "past the 1 that there are"),
        (json.dumps({"id": "b", "steps": [{}] * (limits.STEPS + 1)}), "at most 1000 items"),
        (json.dumps({"id": "b", "ingredients": ["x"] * (limits.INGREDIENTS + 1)}), "at most 500 items"),
        ("[" * 100_000, "nested too deeply"),
        (" " * (limits.LINE_CHARACTERS + 1), "longer than the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "recipes.jsonl").write_text(f'{{"id": "a"}}\n{line}\n')
    with pytest.raises(UserError, match=message):
        open_corpus(tmp_path)


names = st.sampled_from(["id", "steps", "changes", "features", "graph", "action", "before", "start", "lines", "path"])
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(names, values, max_size=3))
def test_any_record_is_refused_clearly_or_survives_a_round_trip(record):
    try:
        recipe = Recipe.parse({"id": "a"} | record, "here")
    except UserError as error:
        assert str(error).startswith("here: ")
    else:
        assert Recipe.parse(json.loads(json.dumps(recipe.record())), "again") == recipe


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (file := tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(file) as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_convert_never_overwrites(lightning, tmp_path):
    data = write_toy(tmp_path / "data", toy_records(3))
    assert lightning("convert", data, "--out", "copy", "--json").json["recipes"] == 3
    assert "not empty" in lightning("convert", data, "--out", "copy", code=2).err


@pytest.mark.parametrize(
    ("name", "recipes"),
    [("salads50_split1", 50), ("captaincook_frames", 113), ("captaincook_steps", 383), ("youcook2_photos_ja", 412)],
)
def test_the_real_corpora_open(lightning, real_data, name, recipes):
    assert lightning("inspect", real_data / "corpora" / name, "--json").json["recipes"] == recipes


def test_unseen_spaces_make_no_other_ingredient():
    assert Recipe(id="a", ingredients=[" red\xa0onion "]).ingredients == ["red onion"]
