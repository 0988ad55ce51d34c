"""An illustrated recipe as a folder: a corpus, a page, Markdown and WebVTT chapters."""

import html
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from lightning_gsir.datasets.corpus import RECIPES_FILE, relative, write_corpus
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import atomic, write_text
from lightning_gsir.reports.page import write_page
from lightning_gsir.schema import Picture, Recipe, Step
from lightning_gsir.text.foods import named_ingredients
from lightning_gsir.video.pictures import read_pictures

PAGE_FILE, MARKDOWN_FILE, CHAPTERS_FILE, PICTURES_FOLDER = "index.html", "recipe.md", "chapters.vtt", "pictures"
UNTOLD, NOT_SHOWN = "(Could not tell what is done here.)", "not shown"
_PICTURE_SIDE = 960


def check_free(folder: Path) -> None:
    if folder.is_file():
        raise UserError(f"{folder}: is a file. Give a folder as --out.")
    if taken := [name for name in (RECIPES_FILE, PAGE_FILE, MARKDOWN_FILE, CHAPTERS_FILE) if (folder / name).exists()]:
        raise UserError(f"{folder}: already holds {some(taken)}. Choose another --out, so that nothing is overwritten.")


def clock(seconds: float | None) -> str:
    """As 1:05, or 1:01:05."""
    minutes, second = divmod(round(seconds or 0), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def when(step: Step) -> str:
    """As 1:05–1:20."""
    return NOT_SHOWN if step.start is None else f"{clock(step.start)}–{clock(step.end)}"


def write_recipe_folder(
    recipe: Recipe, pictures: Sequence[Picture | None], folder: Path, made_by: str, list_given: bool = True
) -> Recipe:
    """Save a picture for each step that has one, and return the recipe with them as its steps' `image`.

    Unless `list_given`, its ingredients are those that its steps name.
    """
    check_free(folder)
    folder, recipe = folder.resolve(), recipe.model_copy(deep=True)
    wanted = {index: picture for index, picture in enumerate(pictures) if picture is not None}
    images = dict(zip(wanted, read_pictures(recipe, [*wanted.values()], _PICTURE_SIDE), strict=True))
    for index, image in images.items():
        recipe.steps[index].image = str(path := folder / PICTURES_FOLDER / f"step-{index + 1:02}.jpg")
        with atomic(path) as partial:
            image.save(partial, quality=90)
    lists = _ingredient_lists(recipe, list_given)
    write_page(
        folder / PAGE_FILE,
        "recipe.html",
        title=recipe.title or recipe.id,
        language=recipe.language,
        recipe=recipe,
        images=images,
        video=quote(relative(str(recipe.video), folder)),
        made_by=made_by,
        lists=lists,
        untold=UNTOLD,
        when=when,
        shape=next((image.size for image in images.values()), (16, 9)),
    )
    write_text(folder / MARKDOWN_FILE, _markdown(recipe, lists, folder))
    write_text(folder / CHAPTERS_FILE, _chapters(recipe))
    write_corpus([recipe], folder)
    return recipe


def _ingredient_lists(recipe: Recipe, given: bool) -> dict[str, list[str]]:
    """By their headings. Of a given list, also what the written steps name beyond it."""
    written = [step.text or "" for step in recipe.steps if step.source]
    lists = {"Ingredients" if given else "Ingredients named in the steps": recipe.ingredients}
    lists["Also named in the steps"] = named_ingredients(written, beyond=recipe.ingredients)
    return {heading: names for heading, names in lists.items() if names}


def _one_line(text: str | None) -> str:
    return html.escape(" ".join((text or "").split()), quote=False)


def _markdown(recipe: Recipe, lists: dict[str, list[str]], folder: Path) -> str:
    def plain(text: str | None) -> str:
        return re.sub(r"([\\`*_\[\]#|~]|^[-+]|(?<=\d)[.)](?= ))", r"\\\1", _one_line(text))

    parts = [f"# {plain(recipe.title or recipe.id)}"]
    for heading, names in lists.items():
        parts += [f"## {heading}", "\n".join(f"- {plain(name)}" for name in names)]
    parts.append("## Steps")
    for number, step in enumerate(recipe.steps, 1):
        marker = f"{number}. "
        source = f", {step.source}" if step.source else ""
        parts.append(f"{marker}{plain(step.text) or UNTOLD} ({when(step)}{source})")
        if step.image:
            parts.append(f"{' ' * len(marker)}![Step {number}]({relative(step.image, folder)})")
    return "\n\n".join(parts) + "\n"


def _chapters(recipe: Recipe) -> str:
    def stamp(seconds: float | None) -> str:
        minutes, milliseconds = divmod(round((seconds or 0) * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    shown = [(number, step) for number, step in enumerate(recipe.steps, 1) if step.start is not None]
    shown.sort(key=lambda cue: cue[1].start or 0)
    cues = [f"{n}\n{stamp(s.start)} --> {stamp(s.end)}\n{_one_line(s.text)}" for n, s in shown]
    return "\n\n".join(["WEBVTT", *cues]) + "\n"
