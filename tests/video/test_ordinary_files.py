"""Videos and photos as cameras, phones and editors leave them."""

from contextlib import contextmanager
from types import SimpleNamespace

import av
import numpy as np
import pytest
from av.video.reformatter import ColorTrc
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from videos import number_of, numbered_frame, write_animation, write_hdr, write_numbered, write_with_sound

from lightning_gsir.errors import UserError
from lightning_gsir.video import frames, index
from lightning_gsir.video.container import opened
from lightning_gsir.video.frames import read_frames, video_duration
from lightning_gsir.video.kinds import is_photo, is_video
from lightning_gsir.video.pictures import read_photo
from lightning_gsir.video.rows import row_count, row_times


def rows(video):
    return list(read_frames(video, row_times(range(row_count(video_duration(video), 2)), 2)))


def numbers(video):
    return [number_of(frame) for frame in rows(video)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mov"])
def test_the_end_is_kept_where_the_picture_starts_late(tmp_path, name):
    video = write_with_sound(tmp_path / name, picture_starts=2, seconds=5)
    assert numbers(video) == [20] * 5 + [25, 30, 35, 40, 45]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_the_end_is_kept_at_a_variable_rate(tmp_path, name):
    video = write_numbered(tmp_path / name, [*range(0, 1000, 100), 2000, 4000, 6000])
    assert video_duration(video) > 6
    assert numbers(video)[:13] == [0, 5, 9, 9] + [10] * 4 + [11] * 4 + [12]


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
@pytest.mark.parametrize("flip", ["hflip", "vflip"])
def test_a_mirrored_video_is_shown_as_players_show_it(tmp_path, rotation, flip):
    """PyAV's `set_display_rotation` asks for the turn first, and then the flip."""
    video = tmp_path / "a.mp4"
    picture = Image.new("RGB", (64, 48))
    picture.paste("white", (0, 0, 32, 24))
    with av.open(str(video), "w") as container:
        stream = container.add_stream("libx264", 1)
        stream.codec_context.width, stream.codec_context.height = picture.size
        stream.set_display_rotation(rotation, **{flip: True})
        container.mux(stream.encode(av.VideoFrame.from_image(picture)) + stream.encode())
    expected = (ImageOps.mirror if flip == "hflip" else ImageOps.flip)(picture.rotate(rotation, expand=True))
    assert np.array_equal(np.asarray(rows(video)[0]) > 127, np.asarray(expected) > 127)


@pytest.mark.parametrize("transfer", [ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084])
def test_hdr_gets_ordinary_colours(tmp_path, transfer):
    tomato = (200, 60, 40)
    video = write_hdr(tmp_path / "a.mov", tomato, transfer)
    with av.open(str(video)) as container:
        washed_out = next(container.decode(video=0)).to_image()
    ours, plain = (np.abs(np.subtract(image.getpixel((9, 9)), tomato)).mean() for image in (rows(video)[0], washed_out))
    assert ours < plain / 2


@pytest.fixture(scope="module", params=["a.ts", "a.m2ts", "a.mpg"])
def joined(request, tmp_path_factory):
    """Four seconds each: the clock starts again, then leaps ahead, then falls back."""
    video, pieces = tmp_path_factory.mktemp("joined") / request.param, []
    codec = "mpeg2video" if video.suffix == ".mpg" else "libx264"
    for number, start in enumerate([0, 0, 500_000, 0]):
        pieces.append(write_numbered(video, range(start, start + 4000, 100), codec, first=40 * number).read_bytes())
    video.write_bytes(b"".join(pieces))
    return video


def test_joined_files_follow_each_other(joined):
    assert numbers(joined) == list(range(0, 160, 5))


@given(st.lists(st.integers(0, 159), min_size=1, max_size=5).map(sorted))
def test_any_moments_of_joined_files_are_found(joined, tenths):
    assert [number_of(frame) for frame in read_frames(joined, [tenth / 10 for tenth in tenths])] == tenths


def test_an_empty_packet_shows_the_frame_before_it_again(tmp_path, monkeypatch):
    """Theora stores a still scene so. PyAV cannot write it, so here the packets of another codec are emptied."""
    video = tmp_path / "a.mkv"
    with av.open(str(video), "w") as container:
        stream = container.add_stream("mpeg4", 10, options={"g": "1"})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        for number in range(25):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered_frame(number))))

    def emptied(packet):
        if packet.pts is None or packet.pts % 1200 == 0:
            return packet
        empty = av.Packet()
        empty.stream, empty.pts, empty.dts, empty.duration = packet.stream, packet.pts, packet.dts, packet.duration
        return empty

    @contextmanager
    def with_stills(*arguments):
        with opened(*arguments) as (container, stream):
            same = {name: getattr(container, name) for name in ("format", "start_time", "duration", "streams", "seek")}
            yield SimpleNamespace(**same, demux=lambda *streams: map(emptied, container.demux(*streams))), stream

    for module in frames, index:
        monkeypatch.setattr(module, "opened", with_stills)
    assert numbers(video) == [0, 0, 0, 12, 12]


@pytest.mark.parametrize("suffix", [".gif", ".GIF", ".png", ".webp"])
def test_an_animation_is_a_video_and_a_single_frame_a_photo(tmp_path, suffix):
    moving, still = write_animation(tmp_path / f"a{suffix}"), write_animation(tmp_path / f"b{suffix}", frames=1)
    assert [(is_video(file), is_photo(file)) for file in (moving, still)] == [(True, False), (False, True)]
    assert numbers(moving) == list(range(0, 40, 5))
    assert number_of(next(read_frames(moving, [3.3]))) == 33


def test_a_broken_gif_is_left_to_the_reader_of_photos(tmp_path):
    (file := tmp_path / "a.gif").write_bytes(b"GIF89a")
    assert is_photo(file) and not is_video(file)


def test_a_phones_heic_photo_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(numbered_frame(11)).rotate(90, expand=True).save(photo := tmp_path / "a.HEIC", exif=exif.tobytes())
    assert is_photo(photo) and (read_photo(photo).size, number_of(read_photo(photo))) == ((64, 48), 11)
    photo.write_bytes(photo.read_bytes()[:-40])
    with pytest.raises(UserError, match=r"a\.HEIC: cut short"):
        read_photo(photo)


def test_the_case_files(real_data):
    if not (folder := real_data.parent / "cases" / "videos").is_dir():
        pytest.skip("the case files are not here")
    read = {file.name: np.array(rows(file), float) for file in folder.iterdir() if is_video(file)}
    counts = {"picture_starts_late.mp4": 38, "joined.ts": 20, "ramp.gif": 8, "still.ogv": 5}
    assert {name: len(read[name]) for name in counts} == counts
    quarters = Image.fromarray(read["mirrored.mp4"][0].astype(np.uint8)).convert("L").resize((2, 2), Image.BOX)
    assert (np.asarray(quarters) > 127).tolist() == [[False, True], [False, False]]
    assert np.abs(read["hlg.mov"] - read["sdr.mp4"]).mean() < 18  # 31 without tone mapping
