"""Reading text, and writing files that are either whole or absent."""

import errno
import json
import os
import shutil
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs
import yaml

from lightning_gsir import limits
from lightning_gsir.errors import UserError

_FULL_BYTES = 1 << 20


def cache_folder() -> Path:
    """Where features and the demo kitchen are kept. On Linux, XDG_CACHE_HOME moves it."""
    return platformdirs.user_cache_path("lightning-gsir")


def resolved(path: str | Path) -> Path:
    """Absolute and without links; but a link stays where it alone has the file's suffix, as in a Hugging Face cache."""
    given = Path(path).expanduser()
    real = given.resolve()
    return given.parent.resolve() / given.name if real.is_file() and given.suffix and not real.suffix else real


def visible_files(folder: Path, pattern: str = "*") -> list[Path]:
    """The files that match in any letter case, sorted, without `.DS_Store`, `._x` and their kind."""
    matches = (path for path in folder.glob("**/*" if pattern.startswith("**/") else "*") if path.is_file())
    return sorted(
        path
        for path in matches
        if Path(path.name.lower()).match(pattern.removeprefix("**/"))
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def read_text(path: Path) -> str:
    """A UTF-8 file's text, without a byte order mark and with `\\n` line ends."""
    if not path.is_file():
        raise UserError(f"{path}: no such file. Check the path.")
    if path.stat().st_size > limits.TEXT_FILE_BYTES:
        raise UserError(f"{path}: larger than the limit of {limits.TEXT_FILE_BYTES:,} bytes. Split it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


def _parse_json(text: str, path: Path, first_line: int = 1, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(f"{path}, line {line}: broken JSON at column {error.colno} ({error.msg}). Mend it.") from None
    except (RecursionError, ValueError):
        raise UserError(f"{path}, line {first_line}: JSON nested too deeply, or a number too long.") from None


def read_json(path: Path, **options: Any) -> Any:
    """The options are those of `json.loads`."""
    return _parse_json(read_text(path), path, **options)


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each line's number, from 1, and its value. Blank lines are passed over."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if len(line) > limits.LINE_CHARACTERS:
            raise UserError(f"{path}, line {number}: longer than the limit of {limits.LINE_CHARACTERS:,} characters.")
        if line.strip():
            yield number, _parse_json(line, path, number)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(read_text(path))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"{path}, line {line}: broken YAML ({error.problem}). Mend it.") from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise UserError(f"{path}: not readable as YAML. Check that it is the right file.") from None
    if not isinstance(values, dict):
        raise UserError(f"{path}: expected lines of the form `name: value`.")
    return values


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A hidden file beside `path`, with the same suffix, that takes its place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:  # numpy reports a short write with no cause, and a failed write names no file
        is_full = error.errno is None and shutil.disk_usage(path.parent).free < _FULL_BYTES
        if (code := errno.ENOSPC if is_full else error.errno) and error.filename in (None, str(partial)):
            raise OSError(code, os.strerror(code), str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def explained(error: OSError) -> str:
    """The file, the cause and the fix."""
    file = Path(os.fsdecode(error.filename)).absolute() if isinstance(error.filename, str | bytes | Path) else None
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        fix = " The disk is full: make room and try again. A run goes on with --resume true."
    elif file and (file.is_relative_to(cache_folder()) or cache_folder().is_relative_to(file)):
        fix = " The cache cannot be written there: set XDG_CACHE_HOME to a folder that can."
    else:
        fix = ""
    return f"{file}: {error.strerror}.{fix}" if file else f"{error}.{fix}"


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def mark_done(path: Path) -> None:
    """An empty file that spares a later run some checks. A cache that is read-only goes without."""
    with suppress(OSError):
        write_text(path, "")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def write_json_lines(path: Path, values: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values))


def folded_name(name: str) -> str:
    """A file's name without letter case, or the split accents of macOS."""
    return unicodedata.normalize("NFC", name.casefold())
