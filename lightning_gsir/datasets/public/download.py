"""Fetching and building a data set, so that its folder is either whole or absent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import platformdirs

from lightning_gsir.console import note
from lightning_gsir.datasets.public.data_set import DataSet
from lightning_gsir.datasets.public.source import fetch
from lightning_gsir.errors import UserError

CREDIT_FILE = "SOURCE.txt"  # its first line is the data set's name


def default_folder(name: str) -> Path:
    """In the user's data folder, which XDG_DATA_HOME moves. Not in the cache, since users add their own files."""
    return platformdirs.user_data_path("lightning-gsir") / name


def is_downloaded(name: str, folder: Path) -> bool:
    file = folder / CREDIT_FILE
    return file.is_file() and file.read_bytes().splitlines()[:1] == [name.encode()]


def download(name: str, data_set: DataSet, folder: Path) -> bool:
    """Make `folder`, and say whether that had still to be done."""
    folder = folder.expanduser().resolve()
    if not _is_to_do(name, folder):
        return False
    with _only_one_at_work(folder):
        if not _is_to_do(name, folder):
            return False
        size = f" ({data_set.megabytes:g} MB)" if data_set.megabytes else ""
        note(f"Fetching {name}{size} into {folder}, once.")
        with _scratch_beside(folder) as scratch:
            files, built = scratch / "files", scratch / "built"
            files.mkdir()
            built.mkdir()
            for source in data_set.sources:
                fetch(source, files)
            for source in data_set.further_sources(files):
                fetch(source, files)
            data_set.build(files, built)
            (built / CREDIT_FILE).write_text(f"{name}\n{data_set.credit()}\n", encoding="utf-8")
            if folder.is_dir():
                folder.rmdir()
            built.rename(folder)
    return True


def _is_to_do(name: str, folder: Path) -> bool:
    # In this order, since another process may finish the folder between the two looks.
    is_taken = folder.is_file() or any(folder.glob("*"))
    if is_downloaded(name, folder):
        return False
    if is_taken:
        raise UserError(f"{folder}: holds something other than {name}. Move it away, or download with another --out.")
    if folder == Path.cwd() or folder.is_mount():  # neither can be replaced by the finished folder
        raise UserError(f"{folder}: the data set needs a folder of its own. Pass --out {folder / name}.")
    return True


@contextmanager
def _only_one_at_work(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        note(f"Waiting for another process, which is fetching {folder}.")
        lock.acquire()
    except OSError as error:
        raise UserError(
            f"{folder.parent}: cannot be written ({error.strerror}). Set XDG_DATA_HOME, or download with another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()
    Path(lock.lock_file).unlink(missing_ok=True)  # safe only now, since whoever comes next finds the folder whole


@contextmanager
def _scratch_beside(folder: Path) -> Iterator[Path]:
    """On the same disk, so that the finished folder arrives by one rename. What a killed process left is cleared."""
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(exist_ok=True)
    try:
        yield Path(mkdtemp(dir=partial))  # a new name, since the killed process's `git` may still be writing
    finally:
        shutil.rmtree(partial, ignore_errors=True)
