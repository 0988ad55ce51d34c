"""An illustrated recipe as a folder: a corpus, a page, Markdown and WebVTT chapters."""

import html
import re
from pathlib import Path
from urllib.parse import quote

from lightning_gsir.datasets.corpus import RECIPES_FILE, relative, write_corpus
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import atomic, write_text
from lightning_gsir.reports.page import write_page
from lightning_gsir.schema import Picture, Recipe
from lightning_gsir.text.foods import named_ingredients
from lightning_gsir.video.pictures import read_pictures

PAGE_FILE, MARKDOWN_FILE, CHAPTERS_FILE, PICTURES_FOLDER = "index.html", "recipe.md", "chapters.vtt", "pictures"
UNTOLD = "(Could not tell what is done here.)"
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


def write_recipe_folder(
    recipe: Recipe, pictures: list[Picture], folder: Path, made_by: str, list_given: bool = True
) -> Recipe:
    """Save a picture for each step, and return the recipe with them as its steps' `image`.

    Unless `list_given`, its ingredients are those that its steps name.
    """
    check_free(folder)
    folder, recipe = folder.resolve(), recipe.model_copy(deep=True)
    images = read_pictures(recipe, pictures, _PICTURE_SIDE)
    for number, (step, image) in enumerate(zip(recipe.steps, images, strict=True), 1):
        step.image = str(folder / PICTURES_FOLDER / f"step-{number:02}.jpg")
        with atomic(Path(step.image)) as partial:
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
        clock=clock,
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
        parts.append(f"{marker}{plain(step.text) or UNTOLD} ({clock(step.start)}–{clock(step.end)}{source})")
        parts.append(f"{' ' * len(marker)}![Step {number}]({relative(str(step.image), folder)})")
    return "\n\n".join(parts) + "\n"


def _chapters(recipe: Recipe) -> str:
    def stamp(seconds: float | None) -> str:
        minutes, milliseconds = divmod(round((seconds or 0) * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"

    cues = [f"{n}\n{stamp(s.start)} --> {stamp(s.end)}\n{_one_line(s.text)}" for n, s in enumerate(recipe.steps, 1)]
    return "\n\n".join(["WEBVTT", *cues]) + "\n"
