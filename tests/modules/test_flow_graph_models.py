import json
import shutil
from itertools import permutations
from xml.etree import ElementTree

import pytest
import torch
from flow_graphs import graph_of, write_tiny_encoder

import lightning_gsir
from lightning_gsir.datamodules.flow_graph import FlowGraphBatch
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.modules.flow_graph import windows
from lightning_gsir.modules.flow_graph.joint import model as joint_parser
from lightning_gsir.pipelines.predictor import load
from lightning_gsir.schema import Entity, Recipe
from lightning_gsir.training.commands import fit_configs as fit

FOODS = ["lettuce", "cucumber", "leek", "tomato", "pepper"]
TEXT = "Cut the lettuce and the cucumber. Put them in a bowl and mix."
TINY = {"layers": 1, "frozen_layers": 0, "members": 2, "scorers": 1, "width": 32, "pair_width": 16}


def salad(first, second):
    """The first food has two heads."""
    text = f"Cut/Ac the {first}/F and the {second}/F .\nPut/Ac them/F in a bowl/T and mix/Ac ."
    return Recipe(id=f"{first} {second}", graph=graph_of(text, "0 f-eq 4, 1 t 0, 1 o 5, 2 t 0, 3 t 6, 4 t 3, 5 d 3"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("salads")
    write_corpus([salad(*foods) for foods in permutations(FOODS, 2)], folder / "corpus")
    return folder


def train(folder, config, *options):
    common = f"--data.path={folder / 'corpus'}", "--data.batch_size=1", "--trainer.precision=32"
    return fit([config], [*common, *options], folder / config)


@pytest.fixture(scope="module")
def joint(folder):
    encoder = write_tiny_encoder(folder / "encoder", ["cut", "the", "and", "put", "them", "in", "bowl", "mix", *FOODS])
    options = (f"--model.{name}={value}" for name, value in (TINY | {"encoder": encoder}).items())
    results = train(folder, "flow_graph", *options, "--model.learning_rate=0.01", "--trainer.max_epochs=5")
    shutil.rmtree(encoder)  # the run must be complete without it
    return results


def test_the_joint_parser_learns_entities_and_second_heads(joint):
    assert [joint.metrics[f"test/{name}"] for name in ("entity_f1", "edge_f1", "edge_f1_gold_entities")] == [100] * 3
    for recipe in open_corpus(joint.folder / "predictions.jsonl").recipes:
        assert (len(recipe.graph.edges), len(recipe.changes)) == (7, 5)


def test_the_papers_parser_gives_one_head_and_the_missed_one_counts(folder):
    metrics = train(folder, "parser", "--trainer.max_epochs=3").metrics
    assert metrics["test/entity_f1"] == metrics["test/edge_precision"] == 100
    assert metrics["test/edge_recall_gold_entities"] == pytest.approx(100 * 6 / 7)


def test_the_tagger_scores_and_parses_entities_only(folder, capsys):
    results = train(folder, "tagger", "--trainer.max_epochs=3")
    assert results.metrics["test/entity_f1"] == 100
    assert not [name for name in results.metrics if "edge" in name]
    graph = lightning_gsir.load(results.folder).parse(TEXT).graph
    assert (len(graph.entities), graph.edges) == (7, [])
    assert "only tags entities" in capsys.readouterr().err


def test_gold_annotations_do_not_reach_the_end_to_end_graph(joint):
    gold = salad("leek", "tomato")
    misleading = gold.model_copy(deep=True)
    misleading.graph.entities, misleading.graph.edges = (
        [Entity(start=1, end=3, type="X"), Entity(start=0, end=1, type="T")],
        [],
    )
    first, second = load(joint.folder).predict([gold, misleading])
    assert first.graph == second.graph
    assert second.graph.entities == gold.graph.entities


def test_parse_as_json_a_table_a_drawing_and_a_corpus(joint, lightning, tmp_path):
    (tmp_path / "salad.txt").write_text(f"Green [b]salad\n\n- 1 lettuce\n- 1 cucumber\n\n{TEXT}")
    found = lightning("parse", "salad.txt", "--run_dir", joint.folder, "--json", "--svg", "g.svg", "--out", "out").json
    assert (found["title"], found["ingredients"]) == ("Green [b]salad", ["1 lettuce", "1 cucumber"])
    assert [(c["action"], c["object"], c.get("object_from")) for c in found["changes"]] == [
        ("cut", "lettuce", None),
        ("cut", "cucumber", None),
        ("put", "cut", 0),
        ("put", "cut", 1),
        ("mix", "put", 3),
    ]
    assert "cucumber" in "".join(ElementTree.parse(tmp_path / "g.svg").getroot().itertext())
    assert len(open_corpus(tmp_path / "out").recipes[0].changes) == 5

    (tmp_path / "verbs.txt").write_text("chop")
    table = lightning("parse", "salad.txt", "--run_dir", joint.folder, "--verbs", "verbs.txt").out
    assert "Green [b]salad" in table
    assert "result of 1 (cut)" in table
    assert "result of 0 (cut)" not in table


def test_a_recipe_longer_than_the_encoders_window_is_parsed_whole(joint):
    graph = lightning_gsir.load(joint.folder).parse(" ".join([TEXT] * 10)).graph
    assert len(graph.words) == 150
    assert {entity.start // 15 for entity in graph.entities} == set(range(10))


def test_a_recipe_of_many_entities_is_linked_in_windows(joint, monkeypatch):
    parser = lightning_gsir.load(joint.folder)
    monkeypatch.setattr(windows, "SIZE", 7)
    assert len(parser.parse(TEXT).graph.edges) == 7
    monkeypatch.setattr(windows, "MARGIN", 2)
    edges = parser.parse(" ".join([TEXT] * 3)).graph.edges
    assert {edge.source // 7 for edge in edges} == {0, 1, 2}
    assert max(abs(edge.source - edge.target) for edge in edges) < 7


def test_mistakes_get_clear_messages(joint, lightning, tmp_path):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "long.txt").write_text("Cut the leek and then stir it.\n" * 900)
    assert "empty.txt: holds no steps" in lightning("parse", "empty.txt", "--run_dir", joint.folder, code=2).err
    assert "past the limit of 5,000" in lightning("parse", "long.txt", "--run_dir", joint.folder, code=2).err
    write_corpus([Recipe(id=str(number)) for number in range(10)], tmp_path / "bare")
    assert "lacks a flow graph" in lightning("fit", "--config", "parser", "--data.path", "bare", code=2).err


def test_a_runs_predictions_score_as_the_run_did(folder, joint, lightning, tmp_path):
    predicted = open_corpus(joint.folder / "predictions.jsonl").recipes
    write_corpus([salad(*recipe.id.split()) for recipe in predicted], tmp_path / "gold")
    scores = lightning("score", joint.folder / "predictions.jsonl", "--references", "gold", "--json").json
    assert scores["edge_f1"] == json.loads((joint.folder / "metrics.json").read_text())["test/edge_f1"]


def test_computing_again_in_the_backward_pass_gives_the_same_gradient(joint, monkeypatch):
    module, gradients = load(joint.folder).module.train(), []
    weights = [own for own in module.parameters() if own.requires_grad]
    monkeypatch.setattr(windows, "_PIECE_WORDS", 8)
    monkeypatch.setattr(joint_parser, "_MANY_ENTITIES", 2)
    for _ in range(2):
        torch.manual_seed(0)
        loss = module.batch_loss(FlowGraphBatch([salad("leek", "tomato").graph]))
        gradients.append(torch.autograd.grad(loss, weights, materialize_grads=True))
        monkeypatch.setattr(module, "recomputed", lambda function, argument: function(argument))
    torch.testing.assert_close(*gradients)
