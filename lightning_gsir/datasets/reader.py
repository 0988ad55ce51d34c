"""The base of every reader."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from lightning_gsir.datasets.join.features import FeatureOptions, join_features
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Corpus


@dataclass
class Reader(ABC):
    """Turns one format into recipes, whose paths are absolute. Its options are its fields, as a dataclass."""

    skip_missing: bool = False

    @abstractmethod
    def recognises(self, path: Path) -> bool:
        """Whether this file or folder is in the reader's format. Look at names and first bytes only."""

    @abstractmethod
    def read(self, path: Path) -> Corpus: ...

    def join_features(self, corpus: Corpus, options: FeatureOptions) -> None:
        """A format that has usual features adds their place, rate or layout to the user's options."""
        if options.source:
            join_features(corpus, options, self.skip)

    def skip(self, corpus: Corpus, recipe_id: str, problem: UserError) -> None:
        """Note a recipe with a gap in its files, or stop if the user has not allowed gaps."""
        if not self.skip_missing:
            raise UserError(f"{problem} To go on without such recipes, pass --data.skip_missing true.") from None
        corpus.skipped[recipe_id] = str(problem)
