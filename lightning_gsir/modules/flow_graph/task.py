"""The task of parsing flow graphs."""

from pathlib import Path
from typing import Any

from lightning_gsir.metrics.agreement import agreement
from lightning_gsir.reports.examples import Example
from lightning_gsir.reports.flow_graph_svg import flow_graph_svg
from lightning_gsir.runs.scores import Scores
from lightning_gsir.schema import FlowGraph, Recipe
from lightning_gsir.task import Scoring, Task


class Parsing(Task):
    """Scores entities and edges, and between two annotations also the pictures of their changes."""

    data_module = "flow_graph"
    scorer = "lightning_gsir.callbacks.flow_graph:FlowGraphScorer"
    predictor = "lightning_gsir.pipelines.parse:FlowGraphParser"
    main = "edge_f1"
    reports = " ".join(
        f"entity_{measure} edge_{measure} edge_{measure}_gold_entities" for measure in ("f1", "precision", "recall")
    )
    tables = "entities", "flow_graphs"

    def applies(self, predictions: list[Recipe], gold: list[Recipe]) -> bool:
        return any(recipe.graph or recipe.changes for recipe in predictions)

    def score(self, predictions: list[Recipe], gold: list[Recipe], how: Scoring) -> Scores:
        return Scores.of_counts(agreement(zip(predictions, gold, strict=True)))

    def examples(self, lines: list[Any], gold: dict[str, Recipe], folder: Path, most: int | None) -> list[Example]:
        recipes = (Recipe.parse(line, str(folder)) for line in lines[:most])
        return [
            Example(r.id, r.title, _tagged(r.graph), {"predicted": flow_graph_svg(r.graph)}) for r in recipes if r.graph
        ]


def _tagged(graph: FlowGraph) -> list[dict[str, object]]:
    """A row for each line: its words, each entity with its type."""
    words, starting_at = graph.words, {entity.start: entity for entity in graph.entities}
    rows: list[dict[str, object]] = []
    position = line_end = 0
    for line in graph.lines:
        pieces, line_end = [], line_end + len(line.words)
        while position < line_end:
            entity = starting_at.get(position)
            end = entity.end if entity else position + 1
            pieces.append((" ".join(words[position:end]), entity and entity.type))
            position = end
        rows.append({"predicted entities": pieces})
    return rows
