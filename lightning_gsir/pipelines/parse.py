"""Recipe text to a flow graph and its changes."""

from pathlib import Path

from lightning_gsir.console import note
from lightning_gsir.graph.changes import derive_changes
from lightning_gsir.graph.splitting_verbs import SplittingVerbs
from lightning_gsir.pipelines.predictor import Predictor
from lightning_gsir.schema import Recipe
from lightning_gsir.text.recipe_text import as_recipe


class FlowGraphParser(Predictor):
    """A trained parser."""

    task = "flow_graph"

    def parse(self, text: str | Path | Recipe, verbs: SplittingVerbs | None = None) -> Recipe:
        """The recipe with its `graph` and `changes`. A string that names a file is that file, and otherwise the text.

        `verbs` replaces the packaged list of the verbs that keep their objects apart.
        """
        recipe = as_recipe(text)
        if not self.module.finds_edges:
            note("This model only tags entities. For edges and changes, train --config flow_graph or parser.")
        (parsed,) = self.predict([recipe])
        return parsed.model_copy(update={"changes": derive_changes(parsed.graph, parsed.language, verbs)})
