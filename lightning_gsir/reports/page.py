"""Self-contained HTML pages. Templates escape every value, so users' text stays text."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

from PIL import Image

from lightning_gsir.files import write_text


@cache
def _templates() -> Any:
    from jinja2 import Environment, PackageLoader, StrictUndefined  # slow to import

    loader = PackageLoader("lightning_gsir.reports")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["data_uri"] = data_uri
    return templates


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def write_page(path: Path, template: str, **values: Any) -> None:
    """`template` extends `page.html`, which takes a `title`."""
    write_text(path, render(template, **values))


def data_uri(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=80)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
