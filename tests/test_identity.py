import os
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir import identity
from lightning_gsir.identity import bytes_identity, content_identity, sampled_identity


def as_a_new_process():
    identity._looked_up.cache_clear()
    identity._log.cache_clear()


def write_sparse(path, size, changes=()):
    with path.open("wb") as file:
        file.truncate(size)
        for place in changes:
            file.seek(place)
            file.write(b"x")
    return path


@pytest.mark.parametrize("identify", [content_identity, sampled_identity])
@pytest.mark.parametrize("size", [10, 9 << 20])
def test_name_place_and_dates_play_no_part(tmp_path, identify, size):
    file = write_sparse(tmp_path / "a.mp4", size, [3])
    (tmp_path / "link").symlink_to(file)
    os.utime(copy := shutil.copy(file, tmp_path / "b.npy"), (0, 0))
    assert identify(file) == identify(copy) == identify(tmp_path / "link")
    others = [write_sparse(tmp_path / "c", size + 1, [3]), write_sparse(tmp_path / "d", size, [3, size - 1])]
    assert len({identify(each) for each in (file, *others)}) == 3


@given(st.integers(0, 500 * 1024 - 1))
def test_matrices_that_differ_in_one_number_are_told_apart(tmp_path_factory, place):
    folder, matrix = tmp_path_factory.mktemp("m"), np.zeros((500, 1024), np.float32)
    np.save(folder / "a.npy", matrix)
    matrix.flat[place] = 1
    np.save(folder / "b.npy", matrix)
    assert sampled_identity(folder / "a.npy") != sampled_identity(folder / "b.npy")
    shutil.rmtree(folder)


def test_only_the_whole_hash_sees_an_edit_between_the_samples(tmp_path):
    file = write_sparse(tmp_path / "a", 16 << 20)
    before, dates = (sampled_identity(file), content_identity(file)), file.stat()
    os.utime(write_sparse(file, 16 << 20, [100_000]), ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert sampled_identity(file) == before[0]
    assert before[1] != content_identity(file) == bytes_identity(file.read_bytes())


def test_edits_in_quick_succession_are_all_seen(tmp_path):
    for number in range(10):
        (tmp_path / "a").write_bytes(content := bytes([number]))
        assert content_identity(tmp_path / "a") == bytes_identity(content)


def test_a_link_that_leads_elsewhere_is_followed_again(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    for name in "ab":
        (link := tmp_path / "link").unlink(missing_ok=True)
        link.symlink_to(name)
        assert content_identity(link) == bytes_identity(name.encode())


def test_an_unchanged_file_is_not_read_again_even_after_a_torn_line(tmp_path):
    files = [write_sparse(tmp_path / name, 5, [place]) for place, name in enumerate("ab")]
    content_identity(files[0], tmp_path / "cache")
    [log] = (tmp_path / "cache" / "identities").iterdir()
    log.write_text(log.read_text()[:50])
    as_a_new_process()
    expected = [bytes_identity(file.read_bytes()) for file in files]
    assert [content_identity(file, tmp_path / "cache") for file in files] == expected
    as_a_new_process()
    with patch("xxhash.xxh3_128", side_effect=AssertionError):
        assert [content_identity(file, tmp_path / "cache") for file in files] == expected


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "a").write_text("a")
    with patch.object(Path, "mkdir", side_effect=PermissionError):
        assert content_identity(tmp_path / "a", tmp_path / "cache") == bytes_identity(b"a")
    assert not (tmp_path / "cache").exists()
