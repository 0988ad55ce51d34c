"""Giving recipes the speech that is kept apart from their annotations."""

from pathlib import Path

from lightning_gsir.datasets.corpus import CorpusReader
from lightning_gsir.schema import Corpus

NO_SPEECH = "none"


def join_speech(corpus: Corpus, source: Path | None) -> None:
    """Replace each recipe's speech with that of the same id in `source`. With no source, hide it."""
    spoken = {recipe.id: recipe.speech for recipe in CorpusReader().read(source).recipes} if source else {}
    for recipe in corpus.recipes:
        recipe.speech = spoken.get(recipe.id, [])
