"""`lightning parse`."""

import argparse
from pathlib import Path
from typing import Any

from rich.table import Table

from lightning_gsir.cli.process import import_lightning
from lightning_gsir.cli.result import Result, table
from lightning_gsir.datasets.convert import convert
from lightning_gsir.errors import UserError
from lightning_gsir.files import write_text
from lightning_gsir.graph.layout import entity_names, step_of_words
from lightning_gsir.graph.splitting_verbs import SplittingVerbs
from lightning_gsir.reports.flow_graph_svg import flow_graph_svg
from lightning_gsir.schema import Corpus, FlowGraph, Recipe
from lightning_gsir.text.recipe_text import read_recipe_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", type=Path, help="a recipe, as plain text, Markdown or schema.org JSON")
    parser.add_argument("--run_dir", type=Path, required=True, help="the run of a flow graph model")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="also draw the graph in this file")
    parser.add_argument("--out", type=Path, metavar="DIR", help="also write a corpus folder, new or empty")
    parser.add_argument("--verbs", type=Path, metavar="FILE", help="your own list of verbs that keep objects apart")


def run(args: argparse.Namespace) -> Result:
    recipe = read_recipe_text(args.text)  # before the seconds that importing Lightning takes
    verbs = SplittingVerbs.read(args.verbs) if args.verbs else None
    if args.svg and args.svg.suffix.lower() != ".svg":
        raise UserError(f"{args.svg}: the drawing needs a name that ends in .svg.")

    import_lightning()
    from lightning_gsir.pipelines.parse import FlowGraphParser

    recipe = FlowGraphParser(args.run_dir).parse(recipe, verbs)
    assert recipe.graph is not None
    if args.out:
        convert(Corpus(args.text, [recipe]), args.out, "corpus")
    if args.svg:
        write_text(args.svg, flow_graph_svg(recipe.graph))
    value = _value(recipe, recipe.graph)
    return Result(value, [*filter(None, [recipe.title]), *_tables(recipe, recipe.graph, value["entities"])])


def _value(recipe: Recipe, graph: FlowGraph) -> dict[str, Any]:
    steps = step_of_words(graph)
    return {
        **recipe.model_dump(include={"id", "title", "language", "ingredients"}),
        "steps": [{"text": step.text} for step in recipe.steps],
        "words": graph.words,
        "entities": [
            {"text": name, "step": steps[entity.start], **entity.model_dump()}
            for name, entity in zip(entity_names(graph), graph.entities, strict=True)
        ],
        "edges": [edge.model_dump() for edge in graph.edges],
        "changes": [change.model_dump(exclude_none=True) for change in recipe.changes],
    }


def _tables(recipe: Recipe, graph: FlowGraph, entities: list[dict[str, Any]]) -> list[Table]:
    def entity(number: int) -> str:
        return f"{entities[number]['text']} ({number})"

    def thing(name: str | None, made_by: int | None) -> str | None:
        return name or None if made_by is None else f"result of {made_by} ({name})"

    changes = (
        [number, c.step, c.action, thing(c.object, c.object_from), thing(c.destination, c.destination_from)]
        for number, c in enumerate(recipe.changes)
    )
    return [
        table(
            "Entities",
            ["#", "step", "type", "text"],
            ([i, e["step"], e["type"], e["text"]] for i, e in enumerate(entities)),
        ),
        table("Edges", ["from", "label", "to"], ([entity(e.source), e.label, entity(e.target)] for e in graph.edges)),
        table("Changes", ["#", "step", "action", "object", "destination"], changes),
    ]
