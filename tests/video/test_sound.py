import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sounds import RATE, said, write_with_tracks

from lightning_gsir.video.sound import Sound, sound_tracks

CUT = said(3, {1: [" Cut"]})


def onsets(path):
    loud = np.flatnonzero(np.abs(Sound(path, 0).read(0, 60 * RATE)) > 0.2)
    return loud[np.diff(loud, prepend=-RATE) >= RATE] / RATE


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("late", [0, 12])
def test_sound_is_on_the_clock_of_the_pictures(tmp_path, suffix, late):
    assert onsets(write_with_tracks(tmp_path / f"a{suffix}", CUT, late=late)) == pytest.approx([1 + late], abs=0.1)


def test_the_sound_of_joined_recordings_follows_on(tmp_path):
    (joined := tmp_path / "joined.ts").write_bytes(2 * write_with_tracks(tmp_path / "a.ts", CUT).read_bytes())
    assert onsets(joined) == pytest.approx([1, 4], abs=0.2)


@pytest.mark.parametrize("right", [1, 0, -1])
def test_one_channel_alone_or_opposite_channels_are_heard(tmp_path, right):
    assert onsets(write_with_tracks(tmp_path / "a.mp4", np.stack([CUT, right * CUT]))) == pytest.approx([1], abs=0.1)


def test_the_default_track_comes_first(tmp_path):
    video = write_with_tracks(tmp_path / "a.mkv", CUT, CUT, default=1, languages=["eng", "jpn"])
    assert sound_tracks(video) == [(1, "jpn"), (0, "eng")]
    assert sound_tracks(write_with_tracks(tmp_path / "mute.mp4")) == []


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    sound = np.random.default_rng(0).uniform(-0.5, 0.5, 2 * RATE)
    return write_with_tracks(tmp_path_factory.mktemp("noise") / "a.mkv", sound, codec="pcm_f32le")


@given(st.lists(st.integers(0, 3 * RATE), min_size=2, max_size=8).map(sorted))
def test_reading_in_parts_gives_the_same_samples(noise, bounds):
    whole, sound = Sound(noise, 0).read(0, 3 * RATE), Sound(noise, 0)
    assert len(whole) == 2 * RATE
    for start, end in zip(bounds[::2], bounds[1::2], strict=False):
        assert np.array_equal(sound.read(start, end), whole[start:end])
