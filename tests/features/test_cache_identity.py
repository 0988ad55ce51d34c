"""What the cache keeps when files move or change, and what it takes over from version 0.3.0."""

import hashlib
import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from av.video.reformatter import ColorTrc
from PIL import Image
from videos import write_hdr, write_numbered, write_with_sound

from lightning_gsir.features.cache import FeatureCache
from lightning_gsir.features.encoder_identity import encoder_identity
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.schema import Features, Recipe, Step

OLD = 7.0  # no thumbnail has this value


@pytest.fixture
def timeline(tmp_path):
    def read(video):
        recipe = Recipe(id="a", video=str(video))
        (store := FeatureStore([recipe], "pixels", cache=tmp_path / "cache")).prepare(timelines=[recipe])
        return store.timeline(recipe)[0]

    return read


def without_encoding():
    return patch("lightning_gsir.features.store.load_encoder", side_effect=AssertionError)


def test_moving_copying_and_chmod_keep_the_features_and_an_edit_does_not(tmp_path, timeline):
    expected = timeline(video := write_numbered(tmp_path / "a.mp4"))
    with without_encoding(), patch("av.open", side_effect=AssertionError):
        video.chmod(0o600)
        assert np.array_equal(timeline(video), expected)
        assert np.array_equal(timeline(shutil.copy(video, tmp_path / "copy.mp4")), expected)
        video = video.rename(tmp_path / "b.mp4")
        assert np.array_equal(timeline(video), expected)
    assert not np.array_equal(timeline(write_numbered(video, first=100)), expected)


def test_stored_features_are_not_checked_again_after_a_move(tmp_path):
    def prepare(file):
        recipe = Recipe(id="a", features=Features(path=str(file), fps=1))
        (store := FeatureStore([recipe], None, cache=tmp_path / "cache")).prepare(timelines=[recipe])
        return store.width

    np.save(file := tmp_path / "a.npy", np.ones((3, 2)))
    prepare(file)
    with patch("numpy.isfinite", side_effect=AssertionError):
        assert prepare(file.rename(tmp_path / "b.npy")) == 2


def test_local_weights_are_known_by_their_content(tmp_path):
    (folder := tmp_path / "one").mkdir()
    (folder / "model.safetensors").write_text("weights")
    copy = shutil.copytree(folder, tmp_path / "two")
    assert FeatureCache(f"local-dir:{folder}").folder == FeatureCache(f"local-dir:{copy}").folder
    (copy / "model.safetensors").write_text("changed")
    assert encoder_identity(f"local-dir:{folder}") != encoder_identity(f"local-dir:{copy}")


def old_digest(*parts):
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def write_format1(file, seconds=None):
    """Entries beside `file` as version 0.3.0 wrote them: of a video at two rows a second, or of a photo."""
    status = file.stat()
    name = old_digest(str(file.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    folder = file.parent / "cache" / "features" / f"pixels-1-{old_digest('pixels')[:12]}"
    (folder / name[:2]).mkdir(parents=True)
    (folder / "width.json").write_text("768")
    if seconds:
        (folder / name[:2] / f"{name}-duration.json").write_text(json.dumps(seconds))
    entries = np.empty(2 * seconds if seconds else 1, [("time", np.int64), ("vector", np.float32, (768,))])
    entries["time"], entries["vector"] = 500_000 * np.arange(len(entries)), OLD
    for block, start in enumerate(range(0, len(entries), 64)):
        np.save(folder / name[:2] / f"{name}-{block}.npy", entries[start : start + 64])
    return folder


def test_a_format_1_cache_is_taken_over_whole_and_then_survives_a_move(tmp_path, timeline):
    old = write_format1(video := write_numbered(tmp_path / "a.mp4", range(0, 70_000, 100)), 70)
    recipe, before = Recipe(id="a", video=str(video)), sorted(old.rglob("*"))
    with without_encoding():
        FeatureStore([recipe], "pixels", cache=tmp_path / "cache").prepare([(recipe, 1.0)])
        rows = timeline(video.rename(tmp_path / "moved.mp4"))
    assert rows.shape == (140, 768) and (rows == OLD).all()
    assert sorted(old.rglob("*")) == before


def test_a_read_only_format_1_cache_is_read_where_it_is(tmp_path, timeline):
    old = write_format1(video := write_numbered(tmp_path / "a.mp4"), 4)
    with ExitStack() as patches:
        patches.enter_context(without_encoding())
        patches.enter_context(patch.object(Path, "mkdir", side_effect=PermissionError))
        assert (timeline(video) == OLD).all()
    assert list(old.parent.iterdir()) == [old]


def test_format_1_photos_and_texts_are_taken_over(tmp_path):
    Image.new("RGB", (8, 8)).save(photo := tmp_path / "a.png")
    (texts := write_format1(photo) / "text").mkdir()
    np.save(texts / f"{old_digest('salt')}.npy", np.full(3, OLD))
    recipe = Recipe(id="a", steps=[Step(image=str(photo))])
    assert (FeatureStore([recipe], "pixels", cache=tmp_path / "cache").clip(recipe, 0) == OLD).all()
    assert (FeatureCache("pixels", tmp_path / "cache").text("salt") == OLD).all()


def write_joined(folder):
    video = write_numbered(folder / "a.ts")
    video.write_bytes(video.read_bytes() * 2)
    return video


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: write_numbered(folder / "a.mp4", flips=["hflip"]),
        lambda folder: write_hdr(folder / "a.mov", (200, 60, 40), ColorTrc.ARIB_STD_B67),
        write_joined,
    ],
    ids=["mirrored", "hdr", "joined"],
)
def test_what_format_1_decoded_wrongly_is_computed_again(tmp_path, timeline, write):
    write_format1(video := write(tmp_path), 4)
    assert (timeline(video) != OLD).all()


def test_format_1_features_of_a_file_that_was_edited_since_are_not_used(tmp_path, timeline):
    write_format1(video := write_numbered(tmp_path / "a.mp4"), 4)
    assert (timeline(write_numbered(video, first=100)) != OLD).all()


def test_the_end_that_format_1_lost_is_added_to_its_frames(tmp_path, timeline):
    write_format1(video := write_with_sound(tmp_path / "a.mp4", picture_starts=2, seconds=5), 3)
    assert (timeline(video)[:, 0] == OLD).tolist() == [True] * 6 + [False] * 4
