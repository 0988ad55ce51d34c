import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from flow_graphs import SALAD, graph_of, graphs
from hypothesis import given

from lightning_gsir.datasets.flow_graphs.conllu import write_conllu
from lightning_gsir.datasets.flow_graphs.english import write_english_flow_graphs
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Recipe

WORDS = "1 1 1 Cut VV0 Ac-B\n1 1 5 red JJ F-B\n1 1 9 leek NN1 F-I\n1 1 14 .  O\n"
WORDS += "2 1 1 Boil VV0 Ac-B\n2 1 6 5\u2003E NP1 D-B\n"
EDGES = "1 1 5 t 1 1 1\n1 1 5 s 2 1 1\n1 1 1 - 2 1 1\n2 1 6 o 2 1 1\n"
CONLLU = (
    "1\tCut\t_\tVV0\tB-Ac\t_\t5\t-\t_\t_\n2\tred\t_\tJJ\tB-F\t_\t1\tt\t[(5, 's')]\t_\n"
    "3\tleek\t_\tNN1\tI-F\t_\t0\troot\t_\t_\n4\t.\t_\t_\tO\t_\t0\troot\t_\t_\n"
    "5\tBoil\t_\tVV0\tB-Ac\t_\t0\troot\t_\t_\n6\t5\u2003E\t_\tNP1\tB-D\t_\t5\to\t_\t_\n"
)
SOUP = graph_of("Cut/Ac red_leek/F .\nBoil/Ac 5/D", "1 t 0, 1 d 2, 3 o 2")
SOUP.lines[1].words[1] = "5\u2003E"


def essence(graph):
    return [(line.words, line.section) for line in graph.lines], graph.entities, graph.edges


def as_windows_saves(text):
    return ("\ufeff\n" + text + "\n").replace("\n", "\r\n").encode()


def counts(recipes):
    return len(recipes), sum(len(r.graph.entities) for r in recipes), sum(len(r.graph.edges) for r in recipes)


def test_list_and_flow_files_with_their_traps(tmp_path):
    (tmp_path / "Soup.LIST").write_bytes(as_windows_saves(WORDS))
    (tmp_path / "Soup.flow").write_bytes(as_windows_saves(EDGES) + "# コメント\n".encode("shift_jis"))
    (tmp_path / "._Soup.list").write_bytes(b"\0\xff")
    (recipe,) = open_corpus(tmp_path).recipes
    assert essence(recipe.graph) == essence(SOUP)
    assert (recipe.id, recipe.steps[0].text, recipe.changes[0].object) == ("Soup", "Cut red leek.", "red leek")
    assert open_corpus(tmp_path / "Soup.flow").recipes == [recipe]


def test_conllu_with_further_heads_and_the_split_in_its_name(tmp_path):
    (tmp_path / "Dev.conllu").write_bytes(as_windows_saves(CONLLU + "\n\n" + CONLLU.replace("[(5, 's')]", "1:t|5:d")))
    recipes = open_corpus(tmp_path).recipes
    assert [(recipe.id, recipe.split) for recipe in recipes] == [("Dev-1", "val"), ("Dev-2", "val")]
    assert [essence(recipe.graph) for recipe in recipes] == [essence(SOUP)] * 2


def test_wikihow(tmp_path, capsys):
    tags = {"0-0-0": ("Wash", "Ae-B"), "0-0-1": ("cups", "I-B"), "0-0-2": ("well", "Si-I")}
    step = [{"token_id": key, "token": token, "ne_tag": tag} for key, (token, tag) in tags.items()]
    article = {"article_id": "7_clean-cups", "url": "", "steps": [step], "flows": [["0-0-1", "0-0-0", " Ｔarg "]]}
    (tmp_path / "7.json").write_text(json.dumps(article))
    (recipe,) = open_corpus(tmp_path).recipes
    assert essence(recipe.graph) == essence(graph_of("Wash/Ae cups/I well", "1 Targ 0"))
    assert (recipe.title, recipe.changes[0].object) == ("Clean cups", "cups")
    assert "word 0-0-2 continues no entity" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.list": WORDS}, r"a\.flow: no such file.*skip_missing"),
        ({"a.list": "", "a.flow": ""}, r"a\.list: holds no words"),
        ({"a.list": WORDS + "2 1 9 it\n", "a.flow": ""}, r"a\.list, line 7: give step"),
        ({"a.list": WORDS + "2 1 6 it P O\n", "a.flow": ""}, "line 7: a second word"),
        ({"a.list": WORDS.replace("F-B", "Food"), "a.flow": ""}, "line 2: 'Food' is no entity tag"),
        ({"a.list": WORDS, "a.flow": "\n1 1 x t 1 1 1"}, r"a\.flow, line 2: '1 1 x' should be"),
        ({"a.list": WORDS, "a.flow": "1 1 5 t 9 1 1"}, "line 1: there is no word"),
        ({"a.list": WORDS, "a.flow": "1 1 14 t 1 1 1"}, "is in no entity"),
        ({"a.conllu": CONLLU.replace("\t", " ")}, "line 1: 1 columns"),
        ({"a.conllu": CONLLU.replace("[(5, 's')]", "five")}, "line 2: column 9"),
        ({"a.json": '{"article_id": "1", "steps": [[{"token": "a"}]]}'}, r"a\.json: steps\[0\]\[0\]\.token_id"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, files, message):
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=message):
        open_corpus(tmp_path)


@pytest.mark.parametrize("write", [write_conllu, write_english_flow_graphs])
@given(graph=graphs())
def test_what_is_written_is_read_back_inside_the_folder(write, graph):
    with TemporaryDirectory() as folder:
        write([Recipe(id="../crème 1%", graph=graph)], Path(folder) / "out")
        (recipe,) = open_corpus(Path(folder) / "out").recipes
    assert (recipe.id, essence(recipe.graph)) == ("../crème 1%", essence(graph))


def test_conllu_keeps_the_ingredient_list_the_title_and_the_split(tmp_path):
    graph = SALAD.model_copy(deep=True)
    graph.lines[0].section = "ingredients"
    write_conllu([Recipe(id="a", title="Salad", split="val", synthetic=True, graph=graph)], tmp_path)
    (recipe,) = open_corpus(tmp_path).recipes
    assert (recipe.title, recipe.split, recipe.synthetic, essence(recipe.graph)) == (
        "Salad",
        "val",
        True,
        essence(graph),
    )


@pytest.mark.parametrize("write", [write_conllu, write_english_flow_graphs])
def test_a_recipe_without_a_graph_cannot_be_written(write, tmp_path):
    with pytest.raises(UserError, match="'b' has no flow graph"):
        write([Recipe(id="a", graph=SALAD), Recipe(id="b")], tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_english_corpus_loses_nothing_through_a_corpus_folder(real_data, lightning, tmp_path):
    published = real_data / "published/english_flow_graphs"
    recipes = open_corpus(published).recipes
    assert counts(recipes) == (300, 15_088, 15_861)
    lightning("convert", published, "--out", "corpus")
    lightning("convert", "corpus", "--out", "back", "--format", "english_flow_graphs")
    assert {recipe.id: recipe for recipe in open_corpus("back").recipes} == {recipe.id: recipe for recipe in recipes}
    same = [path.read_bytes() == (tmp_path / "back" / path.name).read_bytes() for path in published.glob("*/*.list")]
    assert sum(same) == 296  # the others have a trailing space, two stray I tags, or a space that NFC respells


def test_the_published_conllu_and_wikihow_corpora(real_data):
    recipes = open_corpus(real_data / "published/english_flow_graphs_conllu").recipes
    assert counts(recipes) == (300, 15_088, 15_861)
    assert counts([recipe for recipe in recipes if recipe.split == "test"]) == (30, 1_531, 1_610)
    assert counts(open_corpus(real_data / "published/wikihow_flow_graphs").recipes) == (60, 3_199, 2_009)
