"""A data set's videos, written as a corpus folder with what is said in them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning_gsir.console import note, progress
from lightning_gsir.datasets.corpus import RECIPES_FILE, CorpusReader, records, write_corpus
from lightning_gsir.datasets.open import report_skipped
from lightning_gsir.errors import UserError, some
from lightning_gsir.features.transcription import DEFAULT_MODEL, Transcriber, transcribe
from lightning_gsir.files import read_json_lines
from lightning_gsir.schema import Corpus, Recipe
from lightning_gsir.video.frames import check_whole

_HEARD = ("speech", "language")


@dataclass
class Transcription:
    """The annotations are kept. Speech that the data already has is replaced, where a recipe has a video."""

    corpus: Corpus
    out: Path
    model: str = DEFAULT_MODEL
    language: str | None = None
    cache: Path | None = None
    on_gpu: bool = False
    skip_missing: bool = False

    def __post_init__(self) -> None:
        """Whatever can be refused is refused here, before hours are spent."""
        if self.out.is_file():
            raise UserError(f"{self.out}: is a file, where a folder is needed. Choose another --out.")
        self.recipes = [r.model_copy(update={"protocol": self.corpus.protocol}) for r in self._with_whole_videos()]
        self.videos = list(dict.fromkeys(Path(recipe.video) for recipe in self.recipes if recipe.video))
        if not self.videos:
            raise UserError(f"{self.corpus.path}: has no videos to listen to. Name their folder with --data.videos.")
        if bare := [recipe.id for recipe in self.recipes if not recipe.video]:
            note(f"{self.corpus.path}: no video to listen to for {some(bare)}.")
        self._refuse_to_lose(self.recipes, apart_from=_HEARD)

    def run(self, devices: int = 1) -> list[Recipe]:
        """On `devices` new processes; or, under torchrun, on those that it started, of which the first writes."""
        from lightning_gsir.pipelines.shares import in_shares

        if not in_shares(self._listen, devices, self.on_gpu):
            return []
        recipes = transcribe(self.recipes, self.model, "cuda" if self.on_gpu else "cpu", self.language, self.cache)
        self._refuse_to_lose(recipes)
        write_corpus(recipes, self.out)
        return recipes

    def _with_whole_videos(self) -> list[Recipe]:
        broken = Corpus(self.corpus.path, [])
        for recipe in progress(self.corpus.recipes, "Checking videos", delay=2):
            try:
                if recipe.video:
                    check_whole(Path(recipe.video))
            except UserError as problem:
                CorpusReader(self.skip_missing).skip(broken, recipe.id, problem)
        report_skipped(broken.skipped)
        self.skipped = self.corpus.skipped | broken.skipped
        return [recipe for recipe in self.corpus.recipes if recipe.id not in broken.skipped]

    def _listen(self, rank: int, size: int, device: str) -> None:
        Transcriber(self.model, device, self.language, self.cache).transcripts(self.videos[rank::size])

    def _refuse_to_lose(self, recipes: list[Recipe], apart_from: tuple[str, ...] = ()) -> None:
        """A corpus that is there may gain recipes. Its own may have been corrected, so they must stay as they are."""

        def compared(record: Any) -> Any:
            return {name: value for name, value in record.items() if name not in apart_from}

        new = {record["id"]: compared(record) for record in records(recipes, self.out)}
        existing = self.out / RECIPES_FILE
        for _, old in read_json_lines(existing) if existing.is_file() else ():
            if not isinstance(old, dict) or compared(old) != new.get(str(old.get("id"))):
                holds = "another corpus" if apart_from else "other speech; the new speech is in the cache"
                raise UserError(f"{self.out}: holds {holds}. Choose another --out, so that nothing is overwritten.")
