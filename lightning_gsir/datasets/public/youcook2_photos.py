"""Three frames of each of 555 YouCook2 videos, with their steps: in English, in Japanese, and as changes."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from lightning_gsir.datasets.corpus import RECIPES_FILE
from lightning_gsir.datasets.public import youcook2
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.download import default_folder, download
from lightning_gsir.datasets.public.files import save_photos
from lightning_gsir.datasets.public.source import Source
from lightning_gsir.files import read_json, read_json_lines, write_json_lines

_JAPANESE_TEST_EVERY = 8  # only YouCook2's training videos are translated, so the test recipes come from those


class Photos(DataSet):
    sources = (
        Source("zijian0312/YouCook2-Demo", "6bea3728d62051a65e12a437516101eeb1b11908", ["youcook.json"]),
        Source(*youcook2.SVPC, [youcook2.INGREDIENT_LISTS]),
        Source("mrzarei5/TemporalCook", "9379ebd2a419a16837d89acccee1c9ad08f8e229", ["dataset/TemporalCook.json"]),
    )
    tasks = ("generation", "matching")
    megabytes = 358
    authors = (
        f"{youcook2.AUTHORS}; frames from zijian0312/YouCook2-Demo; ingredient lists by Taichi Nishimura et al.; "
        "names of dishes from mrzarei5/TemporalCook"
    )
    licence = "None stated for the frames: do not redistribute them. The videos are for non-commercial research."
    citation = f"{youcook2.CITATION}\n{youcook2.INGREDIENTS_CITATION}"
    notes = "A recipe has its video's first, middle and last step. Its ingredient list covers the whole video."

    def further_sources(self, files: Path) -> list[Source]:
        """The frames of only those videos that have an ingredient list."""
        return [replace(self.sources[0], paths=[f"YouCook2/{video['id']}" for video in _videos(files)])]

    def build(self, files: Path, folder: Path) -> None:
        questions = read_json(files / "TemporalCook.json").values()
        dishes = {str(question["recipe_type"]): question["category"] for question in questions}
        recipes, targets = [], {}
        for video in _videos(files):
            steps = []
            for frame, text in zip(video["image_path"], video["text"], strict=True):
                image = f"images/{video['id']}_{_segment(frame):02d}.jpg"
                targets[files / frame] = folder / image
                steps.append({"text": text, "image": image})
            head = {"id": video["id"], "split": video["split"], "title": dishes[video["dish"]], "language": "en"}
            recipes.append(head | {"ingredients": video["ingredients"], "steps": steps})
        save_photos(targets, short_side=224, quality=75, optimize=True)
        write_json_lines(folder / RECIPES_FILE, recipes)


class JapanesePhotos(DataSet):
    sources = (
        Source(
            "nlab-mpg/YouCook2-JP", "8d64d7cc72602ba9fb5aa0e1c3fbc50953d57569", ["youcookii_translations_ja_train.json"]
        ),
    )
    tasks: tuple[str, ...] = Photos.tasks
    megabytes = Photos.megabytes
    authors = f"Translations from Hideki Nakayama, The University of Tokyo; YouCook2 by {Photos.authors}"
    licence = f"MIT for the translations. {Photos.licence}"
    citation = f'Nakayama, "YouCook2-JP dataset", 2025.\n{youcook2.CITATION}'
    notes = "Its test recipes are training recipes of youcook2_photos, from which it is built."

    def build(self, files: Path, folder: Path) -> None:
        translated = read_json(files / "youcookii_translations_ja_train.json")["database"]
        recipes = []
        for index, recipe in enumerate(_with_photos_copied(folder, only=translated)):
            sentences = {step["id"]: step["sentence"].strip() for step in translated[recipe["id"]]["annotations"]}
            steps = [step | {"text": sentences[_segment(step["image"])]} for step in recipe["steps"]]
            split = "train" if index % _JAPANESE_TEST_EVERY else "test"
            recipes.append({"id": recipe["id"], "split": split, "language": "ja", "steps": steps})
        write_json_lines(folder / RECIPES_FILE, recipes)


class PhotoChanges(DataSet):
    tasks = ("retrieval",)
    megabytes, authors, licence, citation = Photos.megabytes, Photos.authors, Photos.licence, youcook2.CITATION
    notes = (
        "Built from youcook2_photos: a step's sentence is the action, and the previous photo the before picture.\n"
        "Each before picture is in the gallery, so the cosine control's R@1 is 0."
    )

    def build(self, files: Path, folder: Path) -> None:
        write_json_lines(folder / RECIPES_FILE, [_as_changes(recipe) for recipe in _with_photos_copied(folder)])


class JapaneseChanges(JapanesePhotos):
    tasks = PhotoChanges.tasks
    notes = f"{PhotoChanges.notes}\nIts test recipes are training recipes of youcook2_changes."

    def build(self, files: Path, folder: Path) -> None:
        super().build(files, folder)
        recipes = [_as_changes(recipe) | {"language": "ja"} for _, recipe in read_json_lines(folder / RECIPES_FILE)]
        write_json_lines(folder / RECIPES_FILE, recipes)


def _as_changes(recipe: dict[str, Any]) -> dict[str, Any]:
    steps = recipe["steps"]
    changes = [{"step": i, "action": step["text"], "after": step["image"]} for i, step in enumerate(steps)]
    for earlier, change in enumerate(changes[1:]):
        change |= {"before": steps[earlier]["image"], "object_from": earlier}
    texts = [{"text": step["text"]} for step in steps]
    return {"id": recipe["id"], "split": recipe["split"], "steps": texts, "changes": changes}


def _videos(files: Path) -> list[dict[str, Any]]:
    """Those that have both frames and an ingredient list, in order of id."""
    listed = {name: video for file in files.glob("bosselut_*.json") for name, video in read_json(file).items()}
    videos = []
    for video in read_json(files / "youcook.json")["data"]:
        subset, dish, name = video["video_id"].split("/")
        if name in listed:
            split = {"training": "train", "validation": "test"}[subset]
            videos.append(
                video | {"id": name, "split": split, "dish": dish, "ingredients": listed[name]["ingredients"]}
            )
    return sorted(videos, key=lambda video: video["id"])


def _segment(photo: str) -> int:
    """The number of YouCook2's step, with which a photo's name ends."""
    return int(Path(photo).stem.rpartition("_")[2])


def _with_photos_copied(folder: Path, only: dict[str, Any] | None = None) -> Iterator[dict[str, Any]]:
    """The recipes of youcook2_photos, which is fetched once for all. With its own copies, `folder` can move."""
    photos = default_folder("youcook2_photos")
    download("youcook2_photos", Photos(), photos)
    (folder / "images").mkdir()
    for _, recipe in read_json_lines(photos / RECIPES_FILE):
        if only is None or recipe["id"] in only:
            for step in recipe["steps"]:
                shutil.copyfile(photos / step["image"], folder / step["image"])
            yield recipe
