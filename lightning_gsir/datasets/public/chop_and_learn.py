"""Chop & Learn: the photos on its project page, paired as whole and cut."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.corpus import RECIPES_FILE
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.files import save_photos
from lightning_gsir.datasets.public.source import Source
from lightning_gsir.files import write_json_lines

_TEST_SAMPLE = "3"  # each food and state has the samples 0 to 3
_WHOLE = "w"
_CUTS = {
    "lc": "large pieces",
    "sc": "small pieces",
    "rs": "round slices",
    "hrs": "half round slices",
    "b": "batons",
    "j": "julienne strips",
}


class ChopAndLearn(DataSet):
    sources = (
        Source(
            "chopnlearn/chopnlearn.github.io",
            "29f80406398a0e8a3d368a280a7de166c0bf3413",
            ["static/result_images/ground_truth_*.jpg", "LICENSE"],  # the other pictures there are generated
        ),
    )
    tasks = ("retrieval",)
    megabytes = 21
    authors = (
        "Nirat Saini, Hanyu Wang, Archana Swaminathan, Vinoj Jayasundara, Bo He, Kamal Gupta and Abhinav Shrivastava"
    )
    licence = "MIT"
    citation = 'Saini et al., "Chop & Learn: Recognizing and Generating Object-State Compositions", ICCV 2023.'
    notes = (
        "The wording, the pairs and the split are made by rule. A recipe's steps are alternatives, and have no flow.\n"
        "One cut pile may be seen in two splits by different cameras."
    )

    def build(self, files: Path, folder: Path) -> None:
        photos, targets = defaultdict[tuple[str, str], dict[str, str]](dict), {}
        for file in files.glob("*.jpg"):
            food, state, sample = file.stem.split("_")[-3:]
            path = photos[food, sample][state] = f"photos/{food}_{state}_{sample}.jpg"
            targets[file] = folder / path
        save_photos(targets, short_side=256, quality=92)
        write_json_lines(folder / RECIPES_FILE, (_recipe(*key, paths) for key, paths in sorted(photos.items())))
        (files / "LICENSE").rename(folder / "LICENSE.txt")


def _recipe(food: str, sample: str, photos: dict[str, str]) -> dict[str, Any]:
    name = food.replace("bellpepper", "bell pepper")
    cuts = {words: photos[state] for state, words in _CUTS.items() if state in photos}
    return {
        "id": f"{food}-{sample}",
        "split": "test" if sample == _TEST_SAMPLE else "train",
        "title": f"Ways to cut {name}",
        "language": "en",
        "ingredients": [name],
        "steps": [{"text": f"Cut the {name} into {words}.", "image": photo} for words, photo in cuts.items()],
        "changes": [
            {"step": step, "action": f"cut into {words}", "object": name, "before": photos[_WHOLE], "after": photo}
            for step, (words, photo) in enumerate(cuts.items())
        ],
    }
