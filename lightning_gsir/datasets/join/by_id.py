"""Finding the file of each recipe by its video's id."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from lightning_gsir.datasets.matrices.matrix import identity_of
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import folded_name
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.video.kinds import VIDEO_SUFFIXES

Skip = Callable[[Corpus, str, UserError], None]
"""`Reader.skip`."""

_IN_BRACKETS = re.compile(r"\[([^\[\]]+)\]$")  # yt-dlp saves a video as `Title [ID].mp4`


class FilesById:
    """The videos or matrices of one `source`. `paths` has each one's name within it, such as `training/101/ID`."""

    def __init__(self, source: Path, kind: str, paths: Mapping[str, str], recipes: Iterable[Recipe]) -> None:
        self.source, self.kind, self.names = source, kind, list(paths.values())
        self._suffix = Path(next(iter(paths), "")).suffix if source.is_dir() else ""
        self._ids = _video_ids(list(recipes))
        wanted = {name for ids in self._ids.values() for name in ids}
        self._exact: dict[str, list[str]] = defaultdict(list)
        self._loose: dict[str, list[str]] = defaultdict(list)
        for path, name in paths.items():
            own = {name, PurePosixPath(name).name}
            for spelling in own:
                self._exact[spelling].append(path)
            for spelling in set(_other_spellings(name)) if own.isdisjoint(wanted) else ():
                self._loose[spelling].append(path)

    def of(self, recipe: Recipe) -> str:
        return self.named(*self._ids[recipe.id])

    def has(self, recipe: Recipe) -> bool:
        return bool(self._matches(self._ids[recipe.id]))

    def named(self, *names: str) -> str:
        """The path for the first of these names that has one."""
        if not (paths := self._matches(names)):
            missing = names[0] + self._suffix if self._suffix else f"the {self.kind} '{names[0]}'"
            raise UserError(f"{self.source}: {missing} is missing.")
        if len(paths) > 1 and len({identity_of(path, whole=False) for path in paths}) > 1:
            raise UserError(f"The {self.kind} of '{names[0]}' may be {some(paths, 3)}, which differ. Keep one.")
        return paths[0]

    def _matches(self, names: Iterable[str]) -> list[str]:
        found = (self._exact.get(name) or self._loose.get(_plain(name)) for name in names)
        return next(filter(None, found), [])

    def require_some(self, recipes: list[Recipe]) -> None:
        """A source that has nothing for any recipe is the wrong one, and not one with gaps."""
        if recipes and not any(map(self.has, recipes)):
            holds = f"It holds {some(self.names, 3)}" if self.names else "It holds none"
            raise UserError(
                f"{self.source}: no {self.kind} is named after a video's id, such as "
                f"'{self._ids[recipes[0].id][0]}'. {holds}. Check the path."
            )


def join_each(corpus: Corpus, join: Callable[[Recipe], None], skip: Skip) -> None:
    """Leaves out the recipes that cannot be joined, if the user allows gaps."""
    for recipe in corpus.recipes:
        try:
            join(recipe)
        except UserError as problem:
            skip(corpus, recipe.id, problem)
    corpus.recipes = [recipe for recipe in corpus.recipes if recipe.id not in corpus.skipped]


def files_within(folder: Path) -> Iterator[tuple[Path, str]]:
    """Each visible file at any depth, and its path from the folder. Large data is often linked in from other disks."""
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in visited
        visited.add(real)
        folders[:] = sorted(name for name in folders if is_new and not name.startswith((".", "__MACOSX")))
        within = Path(parent).relative_to(folder).as_posix()
        for name in sorted(name for name in files if is_new and not name.startswith(".")):
            if (file := Path(parent, name)).is_file():
                yield file, f"{within}/{name}".removeprefix("./")


def without_suffix(name: str, suffixes: tuple[str, ...]) -> str:
    """Only these suffixes go, since an id may hold dots."""
    return next((name[: -len(suffix)] for suffix in suffixes if name.lower().endswith(suffix)), name)


def _video_ids(recipes: list[Recipe]) -> dict[str, list[str]]:
    """The name of the recipe's video, unless other videos have it too; and then the recipe's own id."""
    names = {r.video: without_suffix(Path(r.video).name, VIDEO_SUFFIXES) for r in recipes if r.video}
    uses = Counter(names.values())
    return {r.id: [names[r.video], r.id] if r.video and uses[names[r.video]] == 1 else [r.id] for r in recipes}


def _other_spellings(name: str) -> Iterator[str]:
    """As in `v_ID`, `ID.mp4.npy`, `Title [ID].mp4`, and `ID/video.mp4` or the HDF5 group `ID/features`."""
    path = PurePosixPath(name)
    yield from map(_plain, (name, path.name, path.parent.name))
    yield from map(_plain, _IN_BRACKETS.findall(without_suffix(path.name, VIDEO_SUFFIXES)))


def _plain(name: str) -> str:
    return folded_name(without_suffix(name.strip(), VIDEO_SUFFIXES).removeprefix("v_"))
