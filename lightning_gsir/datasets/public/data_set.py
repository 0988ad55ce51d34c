"""The base of every data set that has a name."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from lightning_gsir.datasets.public.source import Source


class DataSet:
    """Where a data set's files are, whom to credit, and how the files become a folder that a reader opens."""

    sources: Sequence[Source] = ()
    tasks: Sequence[str] = ()
    megabytes: float | None = None  # of the download, rounded
    authors = ""
    licence = "none stated"
    citation = ""  # the papers to cite, one a line
    notes = ""  # what was added to the authors' labels, and what may mislead
    to_get = ""  # the files that cannot be fetched, and where in the folder to put them

    def further_sources(self, files: Path) -> Sequence[Source]:
        """For paths that are known only from the files of `sources`."""
        return ()

    def build(self, files: Path, folder: Path) -> None:
        """Fill the empty `folder` from `files`, where all that was fetched lies. By default that is taken as it is."""
        for path in files.iterdir():
            path.rename(folder / path.name)

    def about(self) -> dict[str, str]:
        """Its credit and notes, each as text."""
        about = {name: getattr(self, name) for name in ("authors", "licence", "citation", "notes", "to_get")}
        return about | {"sources": "\n".join(dict.fromkeys(source.link for source in self.sources))}

    def credit(self) -> str:
        """The same under headings, for people."""
        parts = {name.replace("_", " ").capitalize(): text for name, text in self.about().items() if text}
        return "\n".join(f"{heading}:\n{indent(text, '  ')}" for heading, text in parts.items())
