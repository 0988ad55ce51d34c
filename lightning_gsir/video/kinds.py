"""Which files are videos, and which are photos."""

from pathlib import Path

VIDEO_SUFFIXES = tuple(".3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .webm .wmv".split())
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff", ".heic", ".heif", ".hif")
ANIMATION_SUFFIXES = (".gif", ".png", ".webp")  # a video where the file has several frames, or else a photo


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES or _is_animated(path)


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and not _is_animated(path)


def _is_animated(path: Path) -> bool:
    if path.suffix.lower() not in ANIMATION_SUFFIXES:
        return False
    from PIL import Image

    try:
        with Image.open(path, formats=("GIF", "PNG", "WEBP")) as picture:
            return getattr(picture, "is_animated", False)
    except (OSError, SyntaxError, ValueError, IndexError, Image.DecompressionBombError):
        return False  # reading it as a photo says what is wrong with it
