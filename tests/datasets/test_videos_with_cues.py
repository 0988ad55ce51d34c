"""Folders as downloaders, transcribers and annotation tools leave them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pympi import Eaf
from videos import write_numbered

from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.datasets.subtitles import read_subtitles
from lightning_gsir.errors import UserError

PEEL, MASH = ("Peel it.", 0, 1), ("Mash it.", 1, 4)


@pytest.fixture
def folder(tmp_path):
    write_numbered(tmp_path / "yam.mp4")  # of 4 s
    return tmp_path


def vtt(*cues):
    return "WEBVTT\n\n" + "".join(f"00:{start:06.3f} --> 00:{end:06.3f}\n{text}\n\n" for text, start, end in cues)


def recipe_with(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    (recipe,) = open_corpus(folder).recipes
    return recipe


def cues_of(steps):
    return [(step.text, step.start, step.end) for step in steps]


FORMATS = {
    "yam.vtt": vtt(PEEL, MASH),
    "yam.sbv": "0:00:00.000,0:00:01.000\nPeel it.\n\n0:00:01.000,0:00:04.000\nMash it.\n",
    "yam.ass": "[V4+ Styles]\n[Events]\nDialogue: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,{\\i1}Peel\\Nit.\n"
    "Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,check\n"
    "Dialogue: 0,0:00:01.00,0:00:04.00,Default,,0,0,0,,Mash it.",
    "yam.ttml": '<tt xmlns="http://www.w3.org/ns/ttml"><body><div><p begin="00:00:00.000" end="00:00:01.000">Peel it.'
    '</p><p begin="00:00:01.000" end="00:00:04.000">Mash it.</p></div></body></tt>',
    "yam.tsv": "start\tend\ttext\n0\t1000\tPeel it.\n1000\t4000\tMash it.\n",
    "yam.csv": 'start,end,text\n0,1000," Peel it."\n1000,4000," Mash it."\n',
    "yam.json": json.dumps({"text": "", "segments": [{"text": t, "start": s, "end": e} for t, s, e in (PEEL, MASH)]}),
    "yam.txt": "0:00 Peel it.\n0:01 Mash it.\n",
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_beside_a_video_or_given_itself(folder, name):
    recipe = recipe_with(folder, {name: FORMATS[name]})
    assert (recipe.id, cues_of(recipe.steps)) == ("yam", [PEEL, MASH])
    assert open_corpus(folder / name).recipes == open_corpus(folder / "yam.mp4").recipes == [recipe]


def test_all_that_whisper_writes_is_one_recipe(folder):
    files = {name: FORMATS[name] for name in ("yam.vtt", "yam.tsv", "yam.json")} | {"yam.txt": "Peel it.\nMash it."}
    assert cues_of(recipe_with(folder, files).steps) == [PEEL, MASH]


def test_a_sheet_in_seconds_is_not_taken_for_whispers(folder):
    assert cues_of(recipe_with(folder, {"yam.tsv": FORMATS["yam.tsv"].replace("000", "")}).steps) == [PEEL, MASH]


@given(st.lists(st.sampled_from(["stir", "add salt", "wait"]), min_size=1, max_size=8), st.booleans())
def test_rolling_captions_give_each_line_once(tmp_path_factory, lines, word_times):
    cues = []
    for second, (above, line) in enumerate(zip([" ", *lines], lines, strict=False)):
        spoken = line.replace(" ", "<00:00:00.500><c> ") if word_times else line
        cues += [(f"{above}\n{spoken}", second, second + 0.99), (f"{line}\n ", second + 0.99, second + 1)]
    (path := tmp_path_factory.mktemp("rolling") / "a.vtt").write_text(vtt(*cues))
    assert cues_of(read_subtitles(path)) == [(line, second, second + 1) for second, line in enumerate(lines)]


@pytest.mark.parametrize(
    ("cues", "expected"),
    [
        ([("a", 0, 1), ("a\nb", 1, 2), ("b\nc", 2, 3)], [("a", 0, 1), ("b", 1, 2), ("c", 2, 3)]),
        ([("<u>Peel</u> it.", 0, 0.5), ("Peel <u>it.</u>", 0.5, 1), MASH], [PEEL, MASH]),
        ([("Stir.", 0, 1), ("Stir.", 1, 2)], [("Stir.", 0, 1), ("Stir.", 1, 2)]),
        (
            [("<ruby>大根<rp>(</rp><rt>だいこん</rt><rp>)</rp></ruby>を\n<ruby>煮<rt>に</ruby>る", 0, 1)],
            [("大根を煮る", 0, 1)],
        ),
        ([("무를\n썬다", 0, 1)], [("무를 썬다", 0, 1)]),
    ],
    ids=["rolled up", "highlighted", "said twice", "ruby", "spaced script"],
)
def test_the_text_of_cues(folder, cues, expected):
    assert cues_of(recipe_with(folder, {"yam.vtt": vtt(*cues)}).steps) == expected


@pytest.mark.parametrize(
    ("cues", "message"),
    [
        ([PEEL, ("Mash it.", 1, 30)], "cut line 6 ('Mash it.') at the video's end, 4 s"),
        ([PEEL, ("Oh.", 3, 2), MASH], "left out line 6 ('Oh.')"),
        ([PEEL, ("Oh.", 0, 0), MASH], "left out line 6 ('Oh.')"),
        ([PEEL, MASH, ("Thanks!", 9, 12)], "left out line 9 ('Thanks!'), after the video's end"),
    ],
)
def test_a_faulty_cue_is_cut_or_left_out_and_named(folder, capsys, cues, message):
    assert cues_of(recipe_with(folder, {"yam.vtt": vtt(*cues)}).steps) == [PEEL, MASH]
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("yam.vtt", vtt(("a", 0, 0), ("b", 0, 0)), "the cues have no times"),
        ("yam.vtt", vtt(("a", 0, 2), ("b", 0, 2)), "the cues have no times"),
        ("yam.vtt", vtt(PEEL, ("a", 20, 30), ("b", 30, 40)), "line 6: the time 20 s is outside the video"),
        ("yam.txt", "0:00 Peel\n0:7x Wait\n0:02 Mash", "line 2: cannot read the time"),
        ("yam.tsv", FORMATS["yam.tsv"].upper(), r"line 2: 1000 s is past the end of yam.mp4.*'start \(ms\)'"),
        ("yam.eaf", "<ANNOTATION_DOCUMENT>", "not a readable ELAN file"),
    ],
    ids=range(6),
)
def test_files_that_are_refused(folder, name, text, message):
    with pytest.raises(UserError, match=message):
        recipe_with(folder, {name: text})


@pytest.mark.parametrize(
    "text",
    [
        "My mash, at last!\n\nChapters:\n00:00 - Peel it.\n00:01 - Mash it.\n\nMusic by Ann",
        "• [0:00] Peel it.\n• [0:01] Mash it.",
        "1. Peel it. (0:00)\n2. Mash it. (0:00:01)",
        "0:00-0:01 Peel it.\n0:01 – 0:04: Mash it.",
        "0:00\nPeel it.\n0:01\nMash it.",
    ],
)
def test_chapters_as_people_type_them(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    assert cues_of(read_subtitles(tmp_path / "a.txt", duration=4)) == [PEEL, MASH]


@pytest.mark.parametrize("name", ["yam.webp", "Yam.JPG", "yam.mp4.png", "yam-thumb.jpg", "poster.jpg"])
def test_a_thumbnail_is_no_recipe(folder, name):
    Image.new("RGB", (4, 4)).save(folder / name)
    assert recipe_with(folder, {}).id == "yam"


@pytest.mark.parametrize(
    ("name", "text", "language"),
    [
        ("yam.vtt", vtt(("芋を洗う", 0, 1)), "ja"),
        ("yam.old.vtt", vtt(PEEL), "en"),
        ("yam.mp4.pt-BR.forced.vtt", vtt(PEEL), "pt-BR"),
        ("yam.en.vtt", vtt(("芋を洗う", 0, 1)), "en"),
        ("yam.vtt", vtt(PEEL).replace("\n", "\nKind: captions\nLanguage: de\n", 1), "de"),
    ],
    ids=range(5),
)
def test_the_language_is_stated_or_told_from_the_text(folder, name, text, language):
    assert recipe_with(folder, {name: text}).language == language


def write_elan(path, *tiers):
    document = Eaf()
    document.add_linked_file("file:///C:/films/yam.mp4", mimetype="video/mp4")
    for tier in tiers:
        document.add_tier(tier)
        for text, start, end in (MASH, PEEL):
            document.add_annotation(tier, 1000 * start, 1000 * end, text if tier != "gaze" else "left")
    document.to_file(str(path))


@pytest.mark.parametrize(("name", "tiers"), [("yam.eaf", ["cook"]), ("second pass.eaf", ["gaze", "Steps"])])
def test_a_tier_of_elan_gives_the_steps(folder, name, tiers):
    write_elan(folder / name, *tiers)
    assert cues_of(recipe_with(folder, {}).steps) == [PEEL, MASH]


def test_elan_tiers_that_could_each_be_the_steps(folder):
    write_elan(folder / "yam.eaf", "cook", "gaze")
    with pytest.raises(UserError, match="any of the tiers cook, gaze may hold the steps"):
        open_corpus(folder)
