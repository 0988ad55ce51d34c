"""The wikiHow flow graph corpus (Shirai et al. 2023): one JSON file an article."""

from pathlib import Path

from pydantic import BaseModel

from lightning_gsir.datasets.flow_graphs.tagged_text import TaggedText, starts_with_field, with_changes
from lightning_gsir.datasets.reader import Reader
from lightning_gsir.files import read_json, visible_files
from lightning_gsir.schema import Corpus, Recipe, validated


class _Token(BaseModel, defer_build=True):
    token_id: str
    token: str
    ne_tag: str


class _Article(BaseModel, defer_build=True, coerce_numbers_to_str=True):
    article_id: str
    steps: list[list[_Token]]
    flows: list[tuple[str, str, str]]  # source, target, label


class WikiHowReader(Reader):
    def recognises(self, path: Path) -> bool:
        return any(starts_with_field(file, "article_id", "ne_tag") for file in _files(path)[:20])

    def read(self, path: Path) -> Corpus:
        return Corpus(path, [_recipe(file) for file in _files(path)])


def _files(path: Path) -> list[Path]:
    return visible_files(path, "**/*.json") if path.is_dir() else [path] * (path.suffix.lower() == ".json")


def _recipe(path: Path) -> Recipe:
    article, text = validated(_Article, read_json(path), str(path)), TaggedText()
    for number, step in enumerate(article.steps):
        text.new_line()
        for token in step:
            text.add_word(token.token_id, token.token, token.ne_tag, f"{path}, steps[{number}]")
    for number, (source, target, label) in enumerate(article.flows):
        text.add_edge(source, target, label, f"{path}, flows[{number}]")
    title = article.article_id.partition("_")[2].replace("-", " ").capitalize()
    return with_changes(text.recipe(str(path), id=article.article_id, title=title or None))
