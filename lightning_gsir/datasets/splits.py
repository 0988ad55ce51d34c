"""Dividing recipes into training, validation and test, so that nothing is on two sides."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import regex

from lightning_gsir.console import progress
from lightning_gsir.datasets.matrices.matrix import identity_of, is_present
from lightning_gsir.errors import UserError, some
from lightning_gsir.identity import bytes_identity
from lightning_gsir.schema import Corpus, Recipe

Splits = dict[str, list[Recipe]]
_MARK_CHARACTERS = 16
_NO_CONTENT = bytes_identity(b"")  # empty files are gaps, not copies of each other
_SPLIT_IN_NAME = regex.compile(r"(?<![a-z])(train|training|val|validation|test|testing)(?![a-z])")
_NOT_LETTER_OR_DIGIT = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def has_splits(corpus: Corpus) -> bool:
    return any(recipe.split or recipe.folds for recipe in corpus.recipes)


def split_in_name(file: Path) -> str | None:
    named = _SPLIT_IN_NAME.findall(file.stem.lower())
    return named[0] if len(named) == 1 else None


def official_folds(corpus: Corpus) -> int:
    """How many ways to split it the data set comes with, where it lists them; else 0."""
    counts = {len(recipe.folds): recipe.id for recipe in corpus.recipes}
    if len(counts) > 1:
        both = " and ".join(f"{count} for '{recipe_id}'" for count, recipe_id in list(counts.items())[:2])
        raise UserError(f"{corpus.path}: `folds` lists {both}. Give as many for every recipe.")
    return next(iter(counts), 0)


def in_fold(corpus: Corpus, fold: int | None) -> Corpus:
    """A corpus that has splits, with those of one official fold: by default the first."""
    if not (count := official_folds(corpus)):
        if fold is not None:
            raise UserError(f"{corpus.path} has splits of its own, which are kept. Leave out --data.fold.")
        return corpus
    if not 0 <= (fold := fold or 0) < count:
        raise UserError(f"{corpus.path} has no fold {fold}. Its official splits are the folds 0 to {count - 1}.")
    recipes = [r.model_copy(update={"split": r.folds[fold], "folds": []}) for r in corpus.recipes if r.folds[fold]]
    return replace(corpus, recipes=recipes)


def split_corpus(
    corpus: Corpus, fold: int | None = None, folds: int = 10, pool_val: bool = False, seed: int = 0
) -> Splits:
    """The corpus's own splits, of its official `fold`; or else one of `folds` folds; or else a seeded 80 / 10 / 10."""
    if has_splits(corpus):
        splits = _given_splits(in_fold(corpus, fold))
    else:
        groups = _shuffled_groups(corpus.recipes, seed)
        if fold is None:
            tenth = max(1, round(len(groups) / 10))
            test, val = groups[:tenth], groups[tenth : 2 * tenth] if len(groups) > 2 else []
        elif 0 <= fold < folds and 2 <= folds <= len(groups):
            test, val = groups[fold::folds], []
        else:
            raise UserError(f"There is no fold {fold} of {folds} among {len(groups)} recipes or groups. Count from 0.")
        rest, test_recipes = _take(corpus.recipes, test)
        train, val_recipes = _take(rest, val)
        splits = {"train": train, "val": val_recipes, "test": test_recipes}
    if pool_val or not splits["test"]:
        splits["val"], splits["test"] = [], splits["val"] + splits["test"]
    return splits


def hold_aside(recipes: list[Recipe], share: float, seed: int = 0) -> tuple[list[Recipe], list[Recipe]]:
    """The recipes that remain for training, and about `share` of them for validation."""
    groups = _shuffled_groups(recipes, seed)
    return _take(recipes, groups[: min(max(1, round(len(groups) * share)), len(groups) - 1)])


def marks(recipe: Recipe) -> set[str]:
    """Two recipes are the same data if they share a mark.

    Marks come from the content of the video, feature files and photos. Only a recipe with none that can be read is
    known by its text, whatever its letter case, spacing and punctuation, and by its times and the names of its files.
    """
    return set(_content_marks(recipe).values()) or _text_marks(recipe, *(Path(path).name for path in recipe.paths()))


def is_among(recipe: Recipe, known: Set[str]) -> bool:
    """Whether `known` has a mark of it. Its text counts too, for a model that was trained without its files."""
    return not known.isdisjoint(marks(recipe) | _text_marks(recipe) | {fingerprint(recipe)})


def content_digest(recipes: Iterable[Recipe]) -> str:
    """Changes with any edit of the records or their files, but not with where those lie."""

    def identity(path: str, whole: bool) -> str:
        return identity_of(path, whole) if is_present(path) else ""

    hashed = hashlib.sha256()
    for recipe in progress(recipes, "Reading files", delay=2):
        files = {path: identity(path, not (recipe.features and path == recipe.video)) for path in recipe.paths()}
        hashed.update(recipe.with_paths(files.__getitem__).model_dump_json(exclude_defaults=True).encode())
    return hashed.hexdigest()[:32]


def fingerprint(recipe: Recipe) -> str:
    """How the checkpoints of version 0.3.0 list their training recipes. Later ones list `marks`."""
    photos = [Path(step.image).name for step in recipe.steps if step.image]
    content: Sequence[object] = photos or [(step.text, step.start) for step in recipe.steps]
    changes = [(change.action, change.object) for change in recipe.changes if not recipe.steps]
    return _digest(repr((recipe.id, content, changes)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _content_marks(recipe: Recipe) -> dict[str, str]:
    """By path, for the files that can be read. Whatever needs one of the others says what is wrong with it."""
    found = {}
    for path in dict.fromkeys(recipe.paths()):
        with suppress(OSError, UserError):
            if (identity := identity_of(path, whole=False)) != _NO_CONTENT:
                found[path] = identity[:_MARK_CHARACTERS]
    return found


def _text_marks(recipe: Recipe, *names: str) -> set[str]:
    """Of the instructions, in whichever form the recipe has them; failing that, of its title and ingredients."""
    lines = recipe.graph.lines if recipe.graph else []
    forms: list[Sequence[str | None]] = [
        [step.text for step in recipe.steps],
        [word for line in lines if line.section == "steps" for word in line.words],
        [text for change in recipe.changes for text in (change.action, change.object, change.destination)],
        [recipe.title, *recipe.ingredients],
    ]
    for texts in forms:
        text = unicodedata.normalize("NFKC", "".join(filter(None, texts))).casefold()
        if letters := _NOT_LETTER_OR_DIGIT.sub("", text):
            starts = [round(step.start) for step in recipe.steps if step.start is not None]  # of one of many recordings
            return {_digest(f"{letters} {starts} {names}")}
    return set()


def _given_splits(corpus: Corpus) -> Splits:
    if without := [recipe.id for recipe in corpus.recipes if not recipe.split]:
        raise UserError(f"{corpus.path}: no split is given for {some(without)}. Give one for every recipe, or none.")
    first_use: dict[str, tuple[Recipe, str]] = {}
    for recipe in progress(corpus.recipes, "Comparing files", delay=2):
        contents = _content_marks(recipe)
        for path in recipe.paths():
            other, other_path = first_use.setdefault(contents.get(path, path), (recipe, path))
            if other.split != recipe.split:
                copy = "" if other_path == path else f", as its copy {path},"
                raise UserError(
                    f"{other_path} is used by '{other.id}' in {other.split} and{copy} by '{recipe.id}' in "
                    f"{recipe.split}. Put recipes that share a video, photo or feature file in one split."
                )
    return {name: [recipe for recipe in corpus.recipes if recipe.split == name] for name in ("train", "val", "test")}


def _shuffled_groups(recipes: Sequence[Recipe], seed: int) -> list[set[str]]:
    """The ids of recipes that share a `group`, a file or a mark, in an order that is independent of the file's."""
    group_of = {recipe.id: {recipe.id} for recipe in recipes}
    sharing = defaultdict(list)
    for recipe in progress(recipes, "Comparing files", delay=2):
        for key in {*marks(recipe), *recipe.paths(), *([f"group {recipe.group}"] if recipe.group else [])}:
            sharing[key].append(recipe.id)
    for first, *others in sharing.values():
        for other in others:
            joining, group = sorted((group_of[other], group_of[first]), key=len)  # moving the smaller is quicker
            if joining is not group:
                group |= joining
                group_of.update(dict.fromkeys(joining, group))
    groups = {id(group): group for group in group_of.values()}.values()
    return sorted(groups, key=lambda group: _digest(f"{seed} {min(group)}"))


def _take(recipes: list[Recipe], groups: list[set[str]]) -> tuple[list[Recipe], list[Recipe]]:
    taken = set().union(*groups)
    return [r for r in recipes if r.id not in taken], [r for r in recipes if r.id in taken]
