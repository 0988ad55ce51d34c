"""50 Salads: Lea et al.'s features and labels, with text, changes and flow made from the labels by rule."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from lightning_gsir.datasets.corpus import RECIPES_FILE
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.files import save_features
from lightning_gsir.datasets.public.source import Source
from lightning_gsir.files import write_json_lines

FPS = 3  # every tenth frame of the videos


class Action(NamedTuple):
    verb: str
    food: str
    destination: str | None
    text: str


# The files hold numbers only: 0 is the background, and the rest follow the authors' names in alphabetical order.
ACTIONS = {
    1: Action("add", "dressing", "salad", "Add the dressing to the salad."),
    2: Action("add", "oil", "glass", "Add oil to the glass."),
    3: Action("add", "pepper", "glass", "Add pepper to the glass."),
    4: Action("add", "salt", "glass", "Add salt to the glass."),
    5: Action("add", "vinegar", "glass", "Add vinegar to the glass."),
    6: Action("cut", "cheese", None, "Cut the cheese."),
    7: Action("cut", "cucumber", None, "Cut the cucumber."),
    8: Action("cut", "lettuce", None, "Cut the lettuce."),
    9: Action("cut", "tomato", None, "Cut the tomato."),
    10: Action("mix", "dressing", None, "Mix the dressing."),
    11: Action("mix", "salad", None, "Mix the salad."),
    12: Action("peel", "cucumber", None, "Peel the cucumber."),
    13: Action("place", "cheese", "bowl", "Place the cheese into the bowl."),
    14: Action("place", "cucumber", "bowl", "Place the cucumber into the bowl."),
    15: Action("place", "lettuce", "bowl", "Place the lettuce into the bowl."),
    16: Action("place", "tomato", "bowl", "Place the tomato into the bowl."),
    17: Action("serve", "salad", "plate", "Serve the salad onto the plate."),
}


class Salads(DataSet):
    split: int
    tasks = ("retrieval", "step_finding", "generation")
    megabytes = 28
    authors = "Sebastian Stein and Stephen J. McKenna; features and splits by Colin Lea et al."
    licence = "CC BY-NC-SA 4.0"
    citation = (
        'Stein and McKenna, "Combining Embedded Accelerometers with Computer Vision for Recognizing Food Preparation '
        'Activities", UbiComp 2013.\n'
        'Lea et al., "Temporal Convolutional Networks for Action Segmentation and Detection", arXiv:1611.05267.'
    )
    notes = (
        "Text, changes, flow and structure are made from the authors' action labels by rule.\n"
        "Each split's features were trained on its own training videos and their labels. Never mix splits."
    )

    def __init__(self) -> None:
        paths = [f"features/50Salads/SpatialCNN_mid/Split_{self.split}/*.mat", f"splits/50Salads/Split_{self.split}/*"]
        self.sources = [Source("bityangke/AP_TCN", "069668a13d5250d28dd9bcf34a7c127eb8862f87", paths)]

    def build(self, files: Path, folder: Path) -> None:
        from scipy.io import loadmat

        splits = {video: part for part in ("train", "test") for video in (files / f"{part}.txt").read_text().split()}
        encoder, recipes = f"lea-spatial-cnn/50salads-mid-split{self.split}", []
        for video, part in sorted(splits.items()):
            matrices = loadmat(files / f"rgb-{video}.avi.mat")
            features = {"path": save_features(matrices["A"], folder, video), "fps": float(FPS), "encoder": encoder}
            head = {"id": video, "split": part, "title": "Mixed salad", "language": "en", "features": features}
            recipes.append(head | annotations(matrices["Y"].ravel()))
        write_json_lines(folder / RECIPES_FILE, recipes)


class Split1(Salads):
    split = 1


class Split2(Salads):
    split = 2


class Split3(Salads):
    split = 3


class Split4(Salads):
    split = 4


class Split5(Salads):
    split = 5


def annotations(labels: Iterable[int]) -> dict[str, Any]:
    """The ingredients, steps and changes of a video, from the label of each feature row."""
    segments = list(_segments(labels))
    actions = [action for action, _, _ in segments]
    ingredients = sorted({action.food for action in actions} - {"dressing", "salad"})
    steps, changes = [], []
    for index, ((action, first, last), sources) in enumerate(zip(segments, _flow(actions), strict=True)):
        enters = sources[0] is None and action.food in ingredients
        steps.append(
            {
                "text": action.text,
                "start": _start_of(first),
                "end": math.floor((last + 1) * 1000 / FPS) / 1000,  # rounded down, to stay within the video
                "ingredients": [ingredients.index(action.food)] if enters else [],
                "needs": sorted({source for source in sources if source is not None}),
            }
        )
        change = {
            "step": index,
            "action": action.verb,
            "object": action.food,
            "destination": action.destination,
            "before": _start_of(first),
            "after": _start_of(last),
            "object_from": sources[0],
            "destination_from": sources[1],
        }
        changes.append({name: value for name, value in change.items() if value is not None})
    return {"ingredients": ingredients, "steps": steps, "changes": changes}


def _segments(labels: Iterable[int]) -> Iterator[tuple[Action, int, int]]:
    """Each action with its first and last row."""
    for label, run in groupby(enumerate(labels), key=lambda row_and_label: row_and_label[1]):
        rows = [row for row, _ in run]
        if label:
            yield ACTIONS[int(label)], rows[0], rows[-1]


def _start_of(row: int) -> float:
    """Rounded up to a millisecond, so that the time still selects this row."""
    return math.ceil(row * 1000 / FPS) / 1000


def _flow(actions: list[Action]) -> Iterator[tuple[int | None, int | None]]:
    """For each action, the earlier ones that made its object and its destination."""
    prepared: dict[str, int] = {}  # each food's latest peeling or cutting
    on_board: dict[str, int] = {}  # the same, until the food goes into the bowl
    peeled: dict[str, int] = {}  # a second batch is cut from the peeled food
    dressing = salad = None
    for index, (verb, food, destination, _) in enumerate(actions):
        if verb in ("peel", "cut"):
            yield on_board.get(food, peeled.get(food)), None
            prepared[food] = on_board[food] = index
            if verb == "peel":
                peeled[food] = index
        elif verb == "place":
            yield prepared.get(food), salad
            on_board.pop(food, None)
            salad = index
        elif destination == "glass":
            yield None, dressing
            dressing = index
        elif (verb, food) == ("mix", "dressing"):
            yield dressing, None
            dressing = index
        else:  # the salad is dressed, mixed or served
            yield (dressing, salad) if food == "dressing" else (salad, None)
            salad = index
