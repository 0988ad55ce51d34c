"""Words with their entities and edges."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from lightning_gsir import limits
from lightning_gsir.datamodules.base import RecipeData
from lightning_gsir.datamodules.batch import Batch
from lightning_gsir.datamodules.spec import Spec, Statistics
from lightning_gsir.errors import UserError
from lightning_gsir.graph.tags import can_be_tagged
from lightning_gsir.schema import FlowGraph, Line, Recipe
from lightning_gsir.text.recipe_words import split_words


class WordStatistics(Statistics):
    rare_words: list[str]  # that were seen once
    reads_ingredients: bool  # whether the ingredient list is part of a graph


class FlowGraphSpec(Spec):
    statistics: WordStatistics
    types: list[str]  # of entities
    labels: list[str]  # of edges
    words: list[str]  # in lower case
    characters: list[str]


@dataclass
class FlowGraphBatch(Batch):
    """Outside training a graph has no edges, and its entities serve only the score with gold entities."""

    graphs: list[FlowGraph]


class FlowGraphData(RecipeData[FlowGraphBatch]):
    """Recipes with a flow graph. To be parsed, a recipe needs only the text of its steps."""

    spec_type = FlowGraphSpec

    def lacks(self, recipe: Recipe, answers: bool) -> str | None:
        if recipe.graph is None:
            if answers:
                return "a flow graph"
            return None if any(step.text for step in recipe.steps) else "steps with text"
        if not any(recipe.graph.words):
            return "the words of its flow graph. If its authors give the text by a download script, run that"
        return None if can_be_tagged(recipe.graph) else "entities that neither overlap nor cross lines"

    def make_spec(self) -> dict[str, Any]:
        graphs = [recipe.graph for recipe in self.splits["train"] if recipe.graph]
        counts = Counter(word.lower() for graph in graphs for word in graph.words)
        spec: dict[str, Any] = {
            "types": sorted({entity.type for graph in graphs for entity in graph.entities}),
            "labels": sorted({edge.label for graph in graphs for edge in graph.edges}),
            "words": sorted(counts),
            "rare_words": sorted(word for word, count in counts.items() if count == 1),
            "characters": sorted({character for graph in graphs for word in graph.words for character in word}),
            "reads_ingredients": any(line.section == "ingredients" for graph in graphs for line in graph.lines),
        }
        if not spec["types"]:
            raise UserError(f"{self.corpus.path}: no training recipe has an entity. Annotate some.")
        return spec

    def extend_spec(self, spec: FlowGraphSpec) -> dict[str, Any]:
        own = self.make_spec()
        for name in ("types", "labels"):
            if new := sorted(set(own[name]) - set(spec[name])):
                raise UserError(f"The model knows none of the {name} {', '.join(new)}. Train a new one on this data.")
        return {name: [*dict.fromkeys(spec[name] + own[name])] for name in ("words", "characters")}

    def collate(self, recipes: list[Recipe], training: bool) -> FlowGraphBatch:
        graphs = [recipe.graph or self._words_of(recipe) for recipe in recipes]
        return FlowGraphBatch([self._learnable(g) if training else g.model_copy(update={"edges": []}) for g in graphs])

    def _learnable(self, graph: FlowGraph) -> FlowGraph:
        """Without the types and labels that the model has no output for, as a validation recipe may have."""
        kept = [index for index, entity in enumerate(graph.entities) if entity.type in self.spec.types]
        edges = [edge for edge in graph.edges_among(kept) if edge.label in self.spec.labels]
        return graph.model_copy(update={"entities": [graph.entities[index] for index in kept], "edges": edges})

    def _words_of(self, recipe: Recipe) -> FlowGraph:
        """The ingredient list is part of the graph only if it was so in the training data."""
        known = set(self.spec.words)
        listed = recipe.ingredients if self.spec.statistics.reads_ingredients else []
        lines = [Line(words=split_words(text, known), section="ingredients") for text in listed]
        lines += [Line(words=split_words(step.text or "", known)) for step in recipe.steps]
        if (count := sum(len(line.words) for line in lines)) > limits.RECIPE_WORDS:
            raise UserError(f"'{recipe.id}' has {count:,} words, past the limit of {limits.RECIPE_WORDS:,}. Split it.")
        return FlowGraph(lines=lines)
