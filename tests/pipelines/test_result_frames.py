import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter

from lightning_gsir.pipelines.result_frames import result_frames
from lightning_gsir.video.quality import Flaws, flaws


def test_blank_titled_blurred_and_faded_frames_are_told_from_pictures():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)).resize((256, 192), 0)
    blank, title = Image.new("RGB", picture.size), Image.new("RGB", picture.size, "teal")
    ImageDraw.Draw(title).text((60, 90), "Like us and subscribe")
    blurred, faded = picture.filter(ImageFilter.GaussianBlur(3)), ImageEnhance.Brightness(picture).enhance(0.2)
    found = flaws([blank, title, blurred, faded, *[picture] * 4])
    assert found.plain.tolist() == [True] * 2 + [False] * 6
    assert found.dull[2:].tolist() == [True] * 2 + [False] * 4
    assert not np.any(flaws([blank] * 3))  # there is nothing better


def test_a_flawed_frame_is_the_last_resort():
    def chosen(kinds, spans, fit=None):
        """P is plain, D dull, and a dot good."""
        found = Flaws(*(np.array([kind == flaw for kind in kinds]) for flaw in "PD"))
        return result_frames(spans, np.array([fit or [0] * len(kinds)] * len(spans)), found)

    assert chosen("....", [range(3), None]) == [2, None]
    assert chosen("....", [range(4)], [0, 5, 0, 0]) == [1]
    assert chosen("..DP", [range(4)], [0, 0, 9, 9]) == [1]
    assert chosen("DP.", [range(2)]) == [2]
    assert chosen("DP.", [range(2)], [5, 5, 0]) == [0]  # the good frame shows something else
    assert chosen("DP.", [range(2), range(2, 3)]) == [0, 2]
    assert chosen("PP.", [range(2), range(2, 3)]) == [None, 2]
