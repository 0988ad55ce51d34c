import contextlib
import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir import limits
from lightning_gsir.datasets.subtitles import read_subtitles
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Step

SRT = (
    "1\n00:00:01,500 --> 00:00:04,000\n<i>Heat</i> to\n180\n\n2\n01:00:04,000 --> 01:00:09,250\n{\\an8}Add crème & 塩\n"
)
VTT = """WEBVTT - a recipe
Kind: captions

STYLE
::cue { color: red }

last
01:00:04.000 --> 01:00:09.250 align:left
<v Cook>Add <00:00:05.000><c.loud>crème</c> &amp; 塩

NOTE not a step,
nor this

first
00:01.500 --> 00:04.000
Heat to
180
"""


def read(folder, text, name="a.srt"):
    (folder / name).write_bytes(text.encode())
    return read_subtitles(folder / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.srt", SRT),
        ("a.SRT", "\ufeff\n" + SRT.replace("\n", " \r\n")),
        ("a.srt", SRT.replace("\n", "\n\n")),
        ("a.srt", SRT.replace("\n\n", "\n").replace(",", ".")),
        ("a.vtt", VTT),
    ],
)
def test_ordinary_files(tmp_path, name, text):
    expected = [Step(text="Heat to 180", start=1.5, end=4), Step(text="Add crème & 塩", start=3604, end=3609.25)]
    assert read(tmp_path, text, name) == expected


@pytest.mark.parametrize(
    "text", ["12", "<script>a</script> {optional} C:\\new", "0:00:01,0 to 0:00:02,0", "10:00 - 10:30"]
)
def test_text_stays_text(tmp_path, text):
    assert read(tmp_path, f"1\n00:00:01,000 --> 00:00:02,000\n{text}\n\n2\n0:02 --> 0:03\n") == [
        Step(text=text, start=1, end=2),
        Step(start=2, end=3),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SRT.replace("04,000 -->", "04,000 ->"), "line 7: cannot read the times"),
        (SRT.replace("00:00:01", "00:00:0l"), "line 2: cannot read the times"),
        ("1\n00:00:09,000 --> 00:00:04,000\nStir.", "line 2: the cue ends before it starts"),
        (SRT + "a" * limits.TEXT_CHARACTERS, "line 7: a cue past the limit"),
        (SRT * limits.STEPS, "more cues than the limit"),
        ("Cut the onion.", "no cues"),
    ],
    ids=range(6),
)
def test_mistakes(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text)


@given(st.lists(st.text("ab1 <>&{}\\:-/塩", max_size=12).map(lambda text: " ".join(text.split())), min_size=1))
def test_escaped_text_comes_back(tmp_path_factory, texts):
    texts = [text.replace("{\\", "{") for text in texts]
    cues = "".join(f"\n{i}\n00:01.000 --> 00:02.000\n{html.escape(text)}\n" for i, text in enumerate(texts))
    assert [step.text or "" for step in read(tmp_path_factory.mktemp("vtt"), "WEBVTT\n" + cues, "a.vtt")] == texts


@given(st.lists(st.sampled_from([*VTT.split("\n"), *SRT.split("\n"), "-->", "{\\p1}", "&#0;"]) | st.text(max_size=5)))
def test_any_lines_are_read_or_refused_clearly(tmp_path_factory, lines):
    for name in "a.srt", "a.vtt":
        with contextlib.suppress(UserError):
            steps = read(tmp_path_factory.mktemp("fuzz"), "\n".join(lines), name)
            assert 0 < len(steps) <= sum(" --> " in line for line in lines)
