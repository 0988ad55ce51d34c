"""Writing a data set in another format."""

import shutil
from pathlib import Path

from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.datasets.flow_graphs.conllu import write_conllu
from lightning_gsir.datasets.flow_graphs.english import write_english_flow_graphs
from lightning_gsir.datasets.matrices.matrix import file_and_name
from lightning_gsir.errors import UserError
from lightning_gsir.files import atomic, cache_folder, visible_files
from lightning_gsir.schema import Corpus

WRITERS = {"corpus": write_corpus, "conllu": write_conllu, "english_flow_graphs": write_english_flow_graphs}


def convert(corpus: Corpus, folder: Path, format: str = "corpus") -> None:
    """Videos, photos and features stay where they are, except those in the cache folder, which may be cleared."""
    if folder.is_file() or visible_files(folder, "**/*"):
        raise UserError(f"{folder}: not empty. Choose another --out, so that nothing is overwritten.")
    recipes = [recipe.model_copy(update={"protocol": corpus.protocol}) for recipe in corpus.recipes]
    if format == "corpus" and corpus.path.is_relative_to(cache_folder().resolve()):
        recipes = [recipe.with_paths(lambda path: _copy(path, corpus.path, folder)) for recipe in recipes]
    WRITERS[format](recipes, folder)


def _copy(path: str, source: Path, folder: Path) -> str:
    """A file that many recipes share is copied once."""
    file, matrix_name = file_and_name(path)
    if not Path(file).is_relative_to(source):
        return path
    if not (copy := folder.resolve() / Path(file).relative_to(source)).is_file():
        with atomic(copy) as partial:
            shutil.copyfile(file, partial)
    return str(copy / matrix_name)
