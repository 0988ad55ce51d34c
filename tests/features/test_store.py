import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier, get_ident
from unittest.mock import patch

import numpy as np
import pytest
import torch
from filelock import FileLock
from PIL import Image
from videos import write_numbered

from lightning_gsir.errors import UserError
from lightning_gsir.features import extraction
from lightning_gsir.features.names import canonical_name, load_encoder
from lightning_gsir.features.store import FeatureStore
from lightning_gsir.schema import Features, Recipe, Step


def numbers(rows):
    """Of the frames behind `pixels` features."""
    return np.packbits(np.atleast_2d(rows)[:, :16:2] > 0, axis=1).ravel().tolist()


def stored(folder, name="a", rows=None, steps=(), **features):
    np.save(folder / f"{name}.npy", np.arange(20.0).reshape(10, 2) if rows is None else rows)
    features = {"fps": None if features.get("per_step") else 2} | features
    steps = [Step(start=start, end=end) for start, end in steps]
    return Recipe(id=name, steps=steps, features=Features(path=str(folder / f"{name}.npy"), **features))


@pytest.fixture
def recipe(tmp_path):
    """100 seconds, which is several blocks of the cache."""
    video = write_numbered(tmp_path / "a.mp4", range(0, 100_000, 500))
    return Recipe(id="a", video=str(video), steps=[Step(start=31, end=33)])


@pytest.fixture
def new_store(recipe, tmp_path):
    return lambda fps=2.0: FeatureStore([recipe], "pixels", fps, tmp_path / "cache")


@pytest.fixture
def encoded(monkeypatch):
    """The numbers of the frames that went through an encoder."""
    seen, encode = [], extraction._encode

    def counted(*given):
        seen.extend(numbers(vectors := encode(*given)))
        return vectors

    monkeypatch.setattr(extraction, "_encode", counted)
    return seen


def test_runs_that_start_together_share_the_extraction(recipe, new_store, encoded, monkeypatch, tmp_path):
    both_at_work, encode, waited = Barrier(2), extraction._encode, set()

    def in_step(*given):
        if get_ident() not in waited:
            waited.add(get_ident())
            both_at_work.wait(60)
        return encode(*given)

    monkeypatch.setattr(extraction, "_encode", in_step)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)  # so that neither decodes the whole video ahead
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda store: store.prepare(timelines=[recipe]), [new_store(), new_store()]))
    assert sorted(encoded) == list(range(200)) and len(list(tmp_path.glob("cache/features/*/done/*"))) == 1


def test_a_failed_extraction_holds_up_no_other(recipe, new_store, tmp_path):
    with patch.object(extraction, "_encode", side_effect=UserError), pytest.raises(UserError) as kept:
        new_store().prepare(timelines=[recipe])
    locks = list(tmp_path.glob("cache/features/*/done/.*"))
    assert kept.traceback and all(FileLock(lock).acquire(blocking=False) for lock in locks)


def test_under_torchrun_a_process_decodes_with_its_share_of_the_cores(recipe, new_store, monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(24), raising=False)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 1)
    with patch.object(extraction, "ThreadPoolExecutor", wraps=ThreadPoolExecutor) as pool:
        new_store().prepare(clips=[recipe])
    assert pool.call_args.args == (6,)


def test_an_empty_cache_draws_no_random_numbers(recipe, new_store, monkeypatch):
    monkeypatch.setattr(torch.nn, "Flatten", lambda real=torch.nn.Flatten: torch.rand(1) and real())
    before = torch.get_rng_state()
    new_store().prepare(clips=[recipe])
    assert torch.get_rng_state().equal(before)


def test_a_corpus_cannot_have_a_model_fetched(tmp_path):
    Image.new("RGB", (8, 8)).save(photo := tmp_path / "a.png")
    recipe = stored(tmp_path, encoder="hf-hub:stranger/model")
    store = FeatureStore([recipe], "pixels", cache=tmp_path / "cache")
    assert store.picture(recipe, 1.0).tolist() == [4, 5]
    with pytest.raises(UserError, match="only on your word"):
        store.prepare([(recipe, str(photo))])


def test_each_frame_is_encoded_once_and_only_if_needed(recipe, new_store, encoded):
    new_store().prepare([(recipe, 70.2)], clips=[recipe])
    assert encoded == [62, 63, 64, 65, 140]
    store = new_store()
    assert (numbers(store.clip(recipe, 0)), numbers(store.picture(recipe, 70.2))) == ([62, 63, 64, 65], [140])
    assert numbers(store.timeline(recipe)[0]) == list(range(200)) and len(encoded) == 201
    assert numbers(new_store(fps=0.5).timeline(recipe)[0]) == list(range(0, 200, 4)) and len(encoded) == 201


def test_the_second_time_opens_neither_network_nor_video(recipe, new_store, monkeypatch):
    new_store().prepare(timelines=[recipe])
    monkeypatch.delattr("lightning_gsir.features.store.load_encoder")
    monkeypatch.delattr("av.open")
    (store := new_store()).prepare(timelines=[recipe])
    assert store.timeline(recipe)[0].shape == (200, store.width)


def test_the_second_preparation_reads_no_features_but_makes_up_for_deleted_ones(recipe, new_store, tmp_path):
    new_store().prepare(timelines=[recipe])
    with patch("numpy.load", side_effect=AssertionError):
        (store := new_store()).prepare(timelines=[recipe])
    next(tmp_path.rglob("*-1.npy")).unlink()
    assert numbers(store.timeline(recipe)[0]) == list(range(200))


def test_stored_features_are_checked_once_and_again_when_they_change(tmp_path):
    def prepare():
        FeatureStore(recipes, None, cache=tmp_path / "cache").prepare(timelines=recipes)

    recipes = [stored(tmp_path), stored(tmp_path, "b")]
    prepare()
    with patch("numpy.isfinite", side_effect=AssertionError):
        prepare()
    stored(tmp_path, "b", np.full((11, 2), np.nan))
    for _ in range(2):
        with pytest.raises(UserError, match="NaN"):
            prepare()


def test_a_cache_that_cannot_be_written_serves_what_it_has(recipe, new_store, tmp_path):
    new_store().prepare(timelines=[recipe])
    other = stored(tmp_path, "b")
    with patch("pathlib.Path.write_text", side_effect=PermissionError):
        (store := new_store()).prepare(clips=[recipe])
        FeatureStore([other], None, cache=tmp_path / "cache").prepare(timelines=[other])
    assert numbers(store.clip(recipe, 0)) == [62, 63, 64, 65]


def test_extraction_leaves_torchs_threads_as_they_were(recipe, new_store, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    new_store().prepare(clips=[recipe])
    with ThreadPoolExecutor(1) as pool:
        assert torch.get_num_threads() == pool.submit(torch.get_num_threads).result() == 3


def test_ranks_that_start_one_after_another_share_the_work(recipe, new_store, encoded):
    new_store().prepare(timelines=[recipe], rank=1, world_size=2)
    assert 0 < len(encoded) < 200
    new_store().prepare(timelines=[recipe], rank=0, world_size=2)
    assert sorted(encoded) == list(range(200))


def test_a_replaced_file_is_encoded_again_despite_its_old_size_and_date(tmp_path):
    photo, values = tmp_path / "a.bmp", []
    for colour in ("black", "white"):
        Image.new("RGB", (8, 8), colour).save(photo)
        os.utime(photo, (0, 0))
        recipe = Recipe(id="a", steps=[Step(image=str(photo))])
        values.append(FeatureStore([recipe], "pixels").clip(recipe, 0).mean())
    assert values == [-1, 1]


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, OSError])
def test_an_interrupted_write_keeps_what_was_done(recipe, new_store, encoded, monkeypatch, tmp_path, trouble):
    def save_half(path, array, save=np.save):
        if len(encoded) > 100:
            path.write_bytes(b"\x93NUMPY")
            raise trouble
        save(path, array)

    with monkeypatch.context() as changes, pytest.raises(trouble):
        changes.setattr(np, "save", save_half)
        new_store().prepare(timelines=[recipe])
    assert len(list(tmp_path.rglob("*.npy"))) == 1
    encoded.clear()
    assert numbers(new_store().timeline(recipe)[0]) == list(range(200)) and encoded == list(range(64, 200))


def test_runs_that_share_a_cache_lose_none_of_each_others_frames(recipe, new_store, encoded):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda second: new_store().prepare([(recipe, float(second))]), range(24)))
    store = new_store()
    assert [numbers(store.picture(recipe, float(second))) for second in range(24)] == [[2 * s] for s in range(24)]
    assert len(encoded) == 24


def test_stored_rows(tmp_path):
    np.save(tmp_path / "more.npy", np.ones((10, 1), np.float16))
    recipe = stored(tmp_path, steps=[(1, 2), (3.1, 3.2)], more_columns=[str(tmp_path / "more.npy")], encoder="own")
    store = FeatureStore([recipe], "pixels")
    assert (store.encoder, store.width, store.fps, store.duration(recipe)) == ("own", 3, 2, 5)
    assert (store.clip(recipe, 0).tolist(), store.clip(recipe, 1).tolist()) == ([[4, 5, 1], [6, 7, 1]], [[12, 13, 1]])
    assert store.picture(recipe, 5.0).tolist() == [18, 19, 1]
    assert store.picture_key(recipe, 1.0) == store.picture_key(recipe, 1.4) != store.picture_key(recipe, 1.5)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"rows": np.array([[0, 0], [0, np.nan]])}, r"b\.npy, row 1: a feature is NaN"),
        ({"rows": np.full((4, 2), 1e300)}, "NaN or infinite"),
        ({"rows": np.zeros((4, 3))}, r"two widths: 2 in .*a\.npy and 3 in .*b\.npy"),
        ({"rows": np.zeros(4)}, r"shape \(rows, width\)"),
        ({"rows": np.array([[{}]], dtype=object)}, r"not a \.npy matrix"),
        ({"encoder": "resnet18.a1_in1k"}, "two encoders would mix.*unnamed.*timm/resnet18.a1_in1k"),
        ({"steps": [(1, 9)]}, "Recipe 'b': the time 9 s is outside the video"),
        ({"per_step": True}, "10 rows for the 1 steps"),
    ],
)
def test_bad_features_get_one_message(tmp_path, other, message):
    recipes = [stored(tmp_path, steps=[(0, 1)]), stored(tmp_path, "b", **{"steps": [(0, 1)]} | other)]
    with pytest.raises(UserError, match=message):
        FeatureStore(recipes, None).prepare(clips=recipes)


def test_bad_videos_get_one_message(recipe, new_store, tmp_path):
    with pytest.raises(UserError, match="the time 102 s is outside the video"):
        new_store().prepare([(recipe, 102.0)])
    with pytest.raises(UserError, match=r"--data\.encoder"):
        FeatureStore([recipe], None).prepare(clips=[recipe])
    with pytest.raises(UserError, match="two encoders would mix"):
        FeatureStore([recipe, stored(tmp_path, "b", encoder="siglip")], "pixels").prepare(clips=[recipe])
    with pytest.raises(UserError, match=r"gone\.jpg: no such photo"):
        new_store().prepare([(recipe, str(tmp_path / "gone.jpg"))])


def test_encoder_names():
    assert set(map(canonical_name, ["resnet18", "resnet18.a1_in1k", "timm/resnet18"])) == {"timm/resnet18.a1_in1k"}
    with pytest.raises(UserError, match=r"Did you mean 'resnet18\.a1_in1k'"):
        load_encoder("resnet18.a1_in1")
