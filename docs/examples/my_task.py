"""A new task: tell from the ingredient list how many steps a recipe has."""

from dataclasses import dataclass

import torch

from lightning_gsir import MODULES, TASKS, Batch, RecipeData, RecipeModule, Scores, Task


@dataclass
class CountBatch(Batch):
    ingredients: torch.Tensor
    steps: torch.Tensor | None  # the answers, only for the loss


class CountData(RecipeData):
    def lacks(self, recipe, answers):
        return "steps" if answers and not recipe.steps else None

    def collate(self, recipes, training):
        ingredients, steps = torch.tensor([[len(r.ingredients), len(r.steps)] for r in recipes]).float().split(1, 1)
        return CountBatch(ingredients, steps if training else None)


@TASKS.register("counting")
class Counting(Task):
    """Tell how many steps a recipe has."""

    data_module = CountData
    main = "within_one"

    def score(self, predictions, gold, how):
        pairs = zip(predictions, gold, strict=True)
        close = [abs(predicted.extra.get("steps", 0) - len(true.steps)) <= 1 for predicted, true in pairs]
        return Scores({"within_one": 100 * sum(close) / len(close)})


@MODULES.register("counter")
class Counter(RecipeModule):
    """A straight line."""

    task = "counting"
    gains_from_bf16 = False

    def __init__(self, spec, learning_rate: float = 0.1, **kwargs):
        super().__init__(spec, learning_rate=learning_rate, **kwargs)
        self.line = torch.nn.Linear(1, 1)

    def loss(self, batch):
        return torch.nn.functional.mse_loss(self.line(batch.ingredients), batch.steps)

    def predict(self, batch):  # for each recipe, the predicted fields of a Recipe
        return [{"extra": {"steps": round(float(count))}} for count in self.line(batch.ingredients)]
