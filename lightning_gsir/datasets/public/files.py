"""The features and photos of the corpora that are built from public data."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from lightning_gsir.console import progress


def save_features(matrix: np.ndarray, folder: Path, recipe_id: str) -> str:
    """Returns the path from `folder`, as a recipe names it."""
    path = f"features/{recipe_id}.npy"
    (folder / "features").mkdir(exist_ok=True)
    np.save(folder / path, np.ascontiguousarray(matrix, dtype=np.float16))
    return path


def save_photos(targets: dict[Path, Path], short_side: int, **jpeg_options: Any) -> None:
    """Scale each photo down and write it to its target. A smaller one keeps its size."""

    def save(source: Path) -> None:
        with Image.open(source) as photo:
            scale = min(1.0, short_side / min(photo.size))
            size = round(photo.width * scale), round(photo.height * scale)
            targets[source].parent.mkdir(exist_ok=True)
            photo.convert("RGB").resize(size, Image.Resampling.LANCZOS).save(targets[source], **jpeg_options)

    with ThreadPoolExecutor() as pool:
        list(progress(pool.map(save, targets), "Scaling photos", len(targets), delay=1))
