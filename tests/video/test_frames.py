from bisect import bisect_right

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from videos import number_of, write_numbered, write_sound

from lightning_gsir import limits
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Recipe
from lightning_gsir.video import frames
from lightning_gsir.video.frames import check_whole, read_frames, video_duration
from lightning_gsir.video.pictures import read_photo, read_pictures
from lightning_gsir.video.rows import clip_rows, densecap_clip_rows, row_at

UNEVEN = np.random.default_rng(0).choice([20, 30, 100, 400], 60).cumsum().tolist()
FILES = {"a.mp4": "libx264", "料理 の.MOV": "libx264", "a.webm": "libvpx-vp9", "a.mkv": "libx264", "a.ts": "libx264"}


@pytest.fixture(scope="module", params=FILES)
def uneven(request, tmp_path_factory):
    return write_numbered(tmp_path_factory.mktemp("v") / request.param, [0, *UNEVEN], FILES[request.param])


@given(st.lists(st.integers(0, 900), min_size=1, max_size=8))
def test_the_frame_on_the_screen_is_read_at_a_variable_rate(uneven, hundredths):
    times = sorted(hundredths)
    read = read_frames(uneven, [time / 100 for time in times])
    assert [number_of(frame) for frame in read] == [bisect_right(UNEVEN, 10 * time) for time in times]


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx-vp9"), ("a.avi", "mpeg4")])
def test_duration_and_last_frame(tmp_path, name, codec):
    video = write_numbered(tmp_path / name, codec=codec)
    assert video_duration(video) == pytest.approx(4, abs=0.11)
    assert [number_of(frame) for frame in read_frames(video, [0, 1.5, 4])] == [0, 15, 39]


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "mpeg4"), ("a.avi", "libx264"), ("a.wmv", "mpeg4"), ("a.mpg", "mpeg2video")]
)
def test_b_frames_are_shown_in_order_where_the_file_lacks_display_times(tmp_path, name, codec):
    video, times = write_numbered(tmp_path / name, codec=codec), [number / 10 for number in range(40)]
    assert [number_of(frame) for frame in read_frames(video, times)] == list(range(40))
    assert [number_of(next(read_frames(video, [time]))) for time in times] == list(range(40))


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_a_title_that_is_not_utf8_does_no_harm(tmp_path, name):
    saved = (video := write_numbered(tmp_path / name)).read_bytes()
    assert b"Creme brulee" in saved
    video.write_bytes(saved.replace(b"Creme brulee", "Crème brûlée".encode("latin-1")))
    assert [number_of(frame) for frame in read_frames(video, [1.5])] == [15]


def test_only_the_needed_parts_are_decoded(tmp_path, monkeypatch):
    video, decoded, decode = write_numbered(tmp_path / "a.mp4", range(0, 24_000, 100)), [], frames._decode_from
    monkeypatch.setattr(frames, "_decode_from", lambda *a, **k: (decoded.append(f) or f for f in decode(*a, **k)))
    assert [number_of(frame) for frame in read_frames(video, [1.0, 22.6])] == [10, 226]
    assert len(decoded) < 22  # the frames from the two keyframes on, of 240 in all


@pytest.mark.parametrize("rotation", [90, -90, 180])
def test_a_rotation_tag_is_applied(tmp_path, rotation):
    [frame] = read_frames(write_numbered(tmp_path / "phone.mov", rotation=rotation), [1.1])
    assert frame.size == ((64, 48) if rotation == 180 else (48, 64))
    assert number_of(frame.rotate(-rotation, expand=True)) == 11


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {})])
@pytest.mark.parametrize("kept", [0, 0.3, 0.8])
def test_a_truncated_video_is_refused(tmp_path, name, options, kept):
    video = write_numbered(tmp_path / name, range(0, 20_000, 100), **options)
    video.write_bytes(video.read_bytes()[: int(kept * video.stat().st_size)])
    with pytest.raises(UserError, match="cut short"):
        check_whole(video)


def test_sound_only_and_missing_files_are_named(tmp_path):
    with pytest.raises(UserError, match=r"song\.mp4: has sound only"):
        video_duration(write_sound(tmp_path / "song.mp4"))
    with pytest.raises(UserError, match="no such video"):
        video_duration(tmp_path / "absent.mp4")


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile real.ts\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nreal.ts\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, playlist):
    check_whole(write_numbered(tmp_path / "real.ts"))
    (tmp_path / name).write_text(playlist)
    with pytest.raises(UserError, match="playlists are not followed"):
        check_whole(tmp_path / name)


def test_limits_on_size_and_length(tmp_path, monkeypatch):
    video = write_numbered(tmp_path / "a.mp4")
    Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    monkeypatch.setattr(limits, "SECONDS", 3)
    with pytest.raises(UserError, match="longer than the limit"):
        video_duration(video)
    monkeypatch.setattr(limits, "PICTURE_PIXELS", 3000)
    for read, file in ((video_duration, video), (read_photo, tmp_path / "a.png")):
        with pytest.raises(UserError, match="limit of 3,000 pixels"):
            read(file)


def test_photos_as_people_save_them_look_the_same(tmp_path):
    grey = np.random.default_rng(0).integers(0, 255, (6, 9), np.uint8)
    grey[0] = 255
    clean, exif = Image.fromarray(grey).convert("RGB"), Image.Exif()
    exif[0x0112] = 6
    clean.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    Image.fromarray(grey).save(tmp_path / "grey.PNG")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    see_through = np.array(clean.convert("RGBA"))
    see_through[0] = 0
    Image.fromarray(see_through).save(tmp_path / "transparent.png")
    for photo in tmp_path.iterdir():
        assert np.array_equal(read_photo(photo), clean), photo.name


def test_a_broken_photo_is_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(photo := tmp_path / "a.jpg")
    photo.write_bytes(photo.read_bytes()[:1000])
    with pytest.raises(UserError, match=r"a\.jpg: cut short"):
        read_photo(photo)


def test_pictures_come_in_the_order_asked_for(tmp_path):
    recipe = Recipe(id="a", video=str(write_numbered(tmp_path / "a.mp4")))
    assert [number_of(picture) for picture in read_pictures(recipe, [3.0, 0.5, 3.0], 32)] == [30, 5, 30]


def test_rows_of_times():
    assert (row_at(0.29, 100, 50), row_at(5, 2, 10)) == (29, 9)
    assert [clip_rows(*span, 2, 10) for span in [(1, 2), (1.1, 1.2), (5, 5)]] == [
        range(2, 4),
        range(2, 3),
        range(9, 10),
    ]
    assert [densecap_clip_rows(*span, 2, 10) for span in [(1, 2), (5, 9)]] == [range(2, 5), range(8, 10)]
