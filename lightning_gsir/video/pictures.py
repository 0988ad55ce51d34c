"""A recipe's pictures as upright RGB images, whether they are photos or moments of its video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Picture, Recipe, Step
from lightning_gsir.video.rows import spread_times

register_heif_opener()

_PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "BMP", "GIF", "TIFF")  # not EPS: Pillow runs a program for it
THUMBNAIL_SIDE = 16
_BEFORE_THE_END = 0.25  # seconds; the frame at the end of a step is already the next one's


def read_photo(path: Path) -> Image.Image:
    """Turned as its EXIF tag says, with white behind whatever is transparent."""
    if not path.is_file():
        raise UserError(f"{path}: no such photo. Check the path.")
    too_large = UserError(f"{path}: larger than the limit of {limits.PICTURE_PIXELS:,} pixels. Scale it down.")
    try:
        with Image.open(path, formats=_PHOTO_FORMATS) as stored:
            if stored.width * stored.height > limits.PICTURE_PIXELS:
                raise too_large
            photo = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:  # the last two are libheif's
        raise UserError(f"{path}: cut short, damaged or not a photo ({error}). Save it again as JPEG or PNG.") from None
    if photo.mode.startswith("I;16"):  # `convert` would clip it to white
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo.convert("RGBA"))
    return photo.convert("RGB")


def read_pictures(recipe: Recipe, pictures: Sequence[Picture], longest_side: int | None = None) -> list[Image.Image]:
    """In the order given, from one pass over the video. With `longest_side`, each is scaled down as it is read."""

    def scaled(image: Image.Image) -> Image.Image:
        if longest_side:
            image.thumbnail((longest_side, longest_side))
        return image

    images: dict[Picture, Image.Image] = {p: scaled(read_photo(Path(p))) for p in set(pictures) if isinstance(p, str)}
    if times := sorted({picture for picture in pictures if not isinstance(picture, str)}):
        if recipe.video is None:
            raise UserError(f"Recipe '{recipe.id}' has no video to show at {times[0]:g} s. Give its `video`.")
        from lightning_gsir.video.frames import read_frames  # slow to import

        images.update(zip(times, map(scaled, read_frames(Path(recipe.video), times)), strict=True))
    return [images[picture] for picture in pictures]


def thumbnail_pixels(image: Image.Image) -> np.ndarray:
    """The picture averaged down to (3, 16, 16), with values from -1 to 1."""
    small = image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)
    return np.asarray(small, dtype=np.float32).transpose(2, 0, 1) / 127.5 - 1


def result_picture(step: Step) -> Picture:
    """The step's photo, or else the last moment of its clip."""
    return step.image or max((step.end or 0) - _BEFORE_THE_END, step.start or 0.0)


def read_steps(recipe: Recipe, frames: int, longest_side: int) -> list[list[Image.Image]]:
    """For each step, `frames` evenly spread frames of its clip, or else its photo."""
    pictures: list[list[Picture]] = []
    for index, step in enumerate(recipe.steps):
        if recipe.video and step.start is not None and step.end is not None:
            pictures.append([*spread_times(step.start, step.end, frames)])
        elif step.image:
            pictures.append([step.image])
        else:
            raise UserError(f"Recipe '{recipe.id}': steps[{index}] needs an `image`, or a video and times.")
    images = iter(read_pictures(recipe, [picture for own in pictures for picture in own], longest_side))
    return [[next(images) for _ in own] for own in pictures]
