"""ELAN's `.eaf` files: the annotations of one tier."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from lightning_gsir.datasets.cues.cue import Cue, Track
from lightning_gsir.errors import UserError, some
from lightning_gsir.files import read_text

_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
_NAME_OF_STEPS = re.compile(r"steps?|instructions?|手順", re.IGNORECASE)


def read_elan(path: Path) -> Track:
    document = _document(path)
    try:
        tiers = {name: document.get_annotation_data_for_tier(name) for name in document.get_tier_names()}
        media: dict[str, str] = next(iter(document.media_descriptors), {})
        origin = int(media.get("TIME_ORIGIN", 0))  # where ELAN's 0 is in the video
    except (KeyError, ValueError) as error:
        raise UserError(f"{path}: an annotation or time is broken ({error}). Save the file again in ELAN.") from None
    name = _tier_of_steps(path, document, tiers)
    cues = []
    for number, (start, end, text, *_) in enumerate(tiers[name], 1):
        where = f"annotation {number} of '{name}'"
        if start is None or end is None:
            raise UserError(f"{path}, {where}: has no time. Align it in ELAN.")
        cues.append(Cue(where, (origin + start) / 1000, (origin + end) / 1000, text.split("\n")))
    return Track(cues, document.get_parameters_for_tier(name).get("LANG_REF"))


def linked_names(path: Path) -> list[str]:
    """The file names of the media that were annotated."""
    links = (
        media.get("RELATIVE_MEDIA_URL") or media.get("MEDIA_URL", "") for media in _document(path).media_descriptors
    )
    return [PureWindowsPath(unquote(link)).name for link in links]


def _document(path: Path) -> Any:
    from pympi.Elan import Eaf, parse_eaf

    read_text(path)  # for its messages about a file that is missing or too large
    document = Eaf()
    document.remove_tier("default")
    document.adocument[_SCHEMA] = ""  # pympi requires this attribute, which files that ELAN did not write may lack
    try:
        parse_eaf(str(path), document, suppress_version_warning=True)
    except Exception:  # pympi raises the bare class
        raise UserError(f"{path}: not a readable ELAN file. Open it in ELAN and save it again.") from None
    return document


def _tier_of_steps(path: Path, document: Any, tiers: dict[str, list[Any]]) -> str:
    """The tier that is named so, or else the only one with text, not counting those that depend on it."""
    filled = [name for name in tiers if tiers[name]]
    if not (filled := [name for name in filled if any(cue[2].strip() for cue in tiers[name])] or filled):
        raise UserError(f"{path}: has no annotations. Annotate the steps in a tier.")
    named = [name for name in filled if _NAME_OF_STEPS.fullmatch(name.strip())]
    independent = [name for name in filled if document.get_parameters_for_tier(name).get("PARENT_REF") not in filled]
    if len(choices := named or independent) != 1:
        raise UserError(f"{path}: any of the tiers {some(filled)} may hold the steps. Name one of them 'steps'.")
    return choices[0]
