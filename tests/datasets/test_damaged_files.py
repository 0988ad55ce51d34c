"""A good file with a few bytes changed is read, or refused with a message."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lightning_gsir.datasets.captions.densecap import _read_durations
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.modules.generator.papers.word_vectors import read_word_vectors
from lightning_gsir.text.ingredient_list import read_ingredients
from lightning_gsir.training.configs import read_config
from lightning_gsir.training.experiment import Experiment

WORDS = [("Cut", "Ac-B"), ("red", "F-B"), ("leek", "F-I")]
WIKIHOW = {
    "article_id": "1_cut-a-leek",
    "steps": [[{"token_id": f"1-{i}", "token": word, "ne_tag": tag} for i, (word, tag) in enumerate(WORDS)]],
    "flows": [["1-1", "1-0", "t"]],
}
OFFSETS = [{"word_id": f"1-1-{i}", "start_char": i, "end_char": i + 1, "ne": tag} for i, (_, tag) in enumerate(WORDS)]
ANNOTATION = {
    "ingredients": [],
    "instructions": [OFFSETS],
    "recipe_flows": [{"start_vertex": "1-1-1", "end_vertex": "1-1-0", "label": "Targ"}],
    "state_changes": [{"word_id": [1, 1, 0], "before": 1, "after": 4}],
}
FILES = {
    "a.list": "1 1 1 Cut VV0 Ac-B\n1 1 5 red JJ F-B\n1 1 9 leek NN1 F-I\n",
    "a.flow": "1 1 5 t 1 1 1\n",
    "a.conllu": "# title = A\n1\tCut\t_\tVV0\tB-Ac\t_\t0\troot\t_\t_\n2\tit\t_\tNN\tB-F\t_\t1\tt\t[(1, 'd')]\t_\n",
    "a.json": json.dumps(WIKIHOW),
    "annotations.json": json.dumps({"7": ANNOTATION}),
    "durations.csv": "id,duration,frames\na,10.5,300\n",
    "list.txt": "Ingredients:\n- leek\n- 1,5 l water\n",
    "vectors.txt": "leek 0.1 0.2\ncut 1 2\n",
    "config.yaml": "model: {class_path: mart, init_args: {width: 8}}\ndata: procedure\ntrainer: {callbacks: []}\n",
    "table.yaml": "title: T\nscores: [r1]\nrows:\n  - {name: a, config: gsir, options: {data.shift: 0}}\n",
}
READERS = {
    "durations.csv": _read_durations,
    "list.txt": read_ingredients,
    "vectors.txt": lambda path: read_word_vectors(path, ["leek", "cut"], 2),
    "config.yaml": read_config,
    "table.yaml": Experiment.read,
}
PIECES = st.sampled_from([*(bytes([byte]) for byte in b'019 \t\n,:-#_[]{}"OBI\0\xff'), b"", "²".encode(), b"null"])


@pytest.mark.parametrize("name", FILES)
@settings(max_examples=150)
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 3), PIECES), max_size=3))
def test_a_damaged_file_is_read_or_refused_clearly(tmp_path_factory, name, edits):
    folder = tmp_path_factory.getbasetemp() / f"damaged-{name}"
    folder.mkdir(exist_ok=True)
    for pair in ("a.list", "a.flow"):
        (folder / pair).write_text(FILES[pair])
    content = FILES[name].encode()
    for place, removed, piece in edits:
        content = content[: place % len(content)] + piece + content[place % len(content) + removed :]
    (folder / name).write_bytes(content)
    with suppress(*[UserError] * bool(edits)):
        assert READERS.get(name, open_corpus)(folder / name) is not None
