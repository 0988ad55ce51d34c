import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir import UserError, open_corpus
from lightning_gsir.datasets.speech.read import read_speech
from lightning_gsir.datasets.speech.sound_tags import without_sound_tags

LINES = [("Peel it.", 1, 4), ("Mash it.", 4, 8)]
SEGMENTS = [{"text": f" {text}", "start": start, "end": end} for text, start, end in LINES]
SRT = "1\n00:00:01,000 --> 00:00:04,000\nPeel it.\n\n2\n00:00:04,000 --> 00:00:08,000\n>> Mash\nit.\n"
ROLLING = """WEBVTT
Kind: captions
Language: en

00:00.000 --> 00:00.990

[Music]

00:01.000 --> 00:03.990
[Music]
Peel<00:00:02.000><c> it.</c>

00:03.990 --> 00:04.000
Peel it.

00:04.000 --> 00:08.000
Peel it.
Mash<00:00:05.000><c> it.</c>
"""
FORMATS = {
    "a.srt": SRT,
    "srt.txt": SRT,
    "a.vtt": ROLLING,
    "a.tsv": "start\tend\ttext\n1000\t4000\tPeel it.\n4000\t8000\tMash it.\n",
    "printed.txt": "[00:01.000 --> 00:04.000]  Peel it.\n[00:04.000 --> 00:08.000]  Mash it.\n",
    "whisper.json": {"text": "", "segments": [*SEGMENTS, {"text": "", "start": 30, "end": 8}], "language": "en"},
    "segments.json": SEGMENTS,
    "pipeline.json": {"text": "", "chunks": [{"text": text, "timestamp": times} for text, *times in LINES]},
    "cpp.json": {"transcription": [{"text": t, "offsets": {"from": 1000 * s, "to": 1000 * e}} for t, s, e in LINES]},
    "value.jsonl": {"vid_name": "yam", "sub": SEGMENTS},
    "recipes.jsonl": {"id": "yam", "speech": [{"text": t, "start": s, "end": e} for t, s, e in LINES]},
}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *contents):
    (file := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(part if isinstance(part, str) else json.dumps(part) for part in contents))
    return file


def timed(lines):
    return [(line.text, line.start, line.end) for line in lines]


def joined(source, *recipes):
    corpus = open_corpus(write("data/recipes.jsonl", *recipes), speech=source)
    return {recipe.id: [(line.text, line.step) for line in recipe.speech] for recipe in corpus.recipes}


def steps(*spans):
    return [{"start": start, "end": end} for start, end in spans]


def by_step(**texts):
    return [{"text": text, "step": step} for text, step in texts.items()]


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_lines(name, capsys):
    assert timed(read_speech(write(name, FORMATS[name]))) == LINES
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content"), [("a.txt", "Peel it.\r\n\r\n[Music]\r\nMash it."), ("a.json", {"text": "Peel it.\nMash it."})]
)
def test_plain_text_has_no_times(name, content):
    assert timed(read_speech(write(name, content), 9)) == [("Peel it.", None, None), ("Mash it.", None, None)]


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.srt", ""), ("a.vtt", "WEBVTT\n\n"), ("a.tsv", "start\tend\ttext\n"), ("a.json", {"text": "", "segments": []})],
)
def test_the_transcript_of_a_silent_video_is_empty(name, content):
    assert read_speech(write(name, content)) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.srt", "Peel it.", "no cues"),
        ("a.pdf", "", "not a transcript"),
        ("a.json", {"segments": [{"text": "a", "start": 1}]}, r"segments\[0\].end"),
        ("a.json", {"segments": [{"text": "a", "start": 50, "end": 60}]}, "outside the video"),
        ("a.jsonl", {"vid_name": "a", "desc": "Peel it."}, "line 1: sub"),
    ],
)
def test_a_wrong_file_is_named(name, content, message):
    with pytest.raises(UserError, match=f"{name}.*{message}"):
        read_speech(write(name, content), 10)


def test_no_words_are_lost_to_a_missing_or_early_end():
    chunks = [{"text": "Peel it.", "timestamp": [2, 0]}, {"text": "Mash it.", "timestamp": [4, None]}]
    assert timed(read_speech(write("a.json", {"chunks": chunks}))) == [("Peel it.", 2, 4), ("Mash it.", 4, 4.57)]


def test_lines_end_with_the_video(capsys):
    assert timed(read_speech(write("a.srt", SRT), 3)) == [("Peel it.", 1, 3)]
    assert "left out the lines after the video's end" in capsys.readouterr().err


def test_a_transcript_may_have_more_lines_than_a_recipe_has_steps():
    assert len(read_speech(write("a.json", [{"text": "a", "start": n, "end": n + 1} for n in range(3000)]))) == 3000


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[Music]", ""),
        ("(oil sizzling)", ""),
        ("♪ la la la ♪", ""),
        ("♪ sung to the end", ""),
        ("[音楽]芋を切る（笑）", "芋を切る"),
        ("(upbeat music) Stir [Applause] well", "Stir well"),
        ("Add flour (about two cups)", "Add flour (about two cups)"),
        ("(200 g)", "(200 g)"),
    ],
)
def test_sound_tags_are_no_speech(text, said):
    assert without_sound_tags(text) == said


@given(st.lists(st.sampled_from(["stir", "it,", "1/2", "[Music]", "(laughs)", ">>"])))
def test_only_the_tags_go(parts):
    assert without_sound_tags(" ".join(parts)).split() == [part for part in parts if part[0].isalnum()]


def test_a_folder_is_joined_by_id(capsys):
    write("said/a.txt", "Not this, which has no times."), write("said/a.srt", SRT), write("said/a.json", {"title": "A"})
    write("said/deep/My yam [-b].en.vtt", ROLLING), write("said/c.no.txt", "Stir."), write("said/README.txt", "Hello.")
    write("said/clip.mp4.txt", "Fry.")
    recipes = [{"id": name} for name in ("a", "-b", "c.no", "d")] + [{"id": "e", "video": "clip.mp4"}]
    both = [("Peel it.", None), ("Mash it.", None)]
    assert joined("said", *recipes) == {
        "a": both,
        "-b": both,
        "c.no": [("Stir.", None)],
        "d": [],
        "e": [("Fry.", None)],
    }
    assert "no speech, for 1 of 5 recipes: d." in capsys.readouterr().err
    assert timed(read_speech("said", video_id="a")) == LINES


def test_a_source_with_none_of_the_ids_is_refused():
    for source in (write("said/x.srt", SRT).parent, "said/x.srt", write("other/recipes.jsonl", {"id": "x"})):
        with pytest.raises(UserError, match=r"no transcript is named after a video's id, such as 'a'. It holds x"):
            joined(source, {"id": "a"}, {"id": "b"})
    with pytest.raises(UserError, match="several of its videos may be 'a'"):
        joined(write("other/recipes.jsonl", {"id": "x/a"}, {"id": "y/a"}), {"id": "a"})


def test_of_several_languages_the_spoken_or_written_one_is_taken():
    write("said/a.en.txt", "Cut."), write("said/a.ja.txt", "切る。")
    assert joined("said", {"id": "a", "steps": [{"text": "芋を切ります。"}]}) == {"a": [("切る。", None)]}
    with pytest.raises(UserError, match="several languages"):
        joined("said", {"id": "a"})
    write("said/a.ja-orig.txt", "切ります。")
    assert joined("said", {"id": "a"}) == {"a": [("切ります。", None)]}


def test_speech_gives_its_language_only_to_a_recipe_with_no_text():
    write("said/a.txt", "芋を切ります。"), write("said/b.txt", "芋を切ります。")
    file = write("recipes.jsonl", {"id": "a"}, {"id": "b", "steps": [{"text": "Cut the yam."}]})
    assert [recipe.language for recipe in open_corpus(file, speech="said").recipes] == ["ja", "en"]


def test_none_hides_speech():
    assert joined("none", FORMATS["recipes.jsonl"]) == {"yam": []}


def test_the_clips_of_value_are_steps():
    clips = {"a_1_10": ["Mash it."], "a_1_2": ["Peel it.", " "], "b_1": ["Whole."]}
    lines = [
        {"vid_name": name, "sub": [{"text": t, "start": 0, "end": 1} for t in texts]} for name, texts in clips.items()
    ]
    recipes = [{"id": "a_1", "steps": [{}] * 11}, {"id": "b_1"}]
    for source in (write("yc2_subtitles.jsonl", *lines), write("texts.json", clips)):
        assert joined(source, *recipes) == {"a_1": [("Peel it.", 2), ("Mash it.", 10)], "b_1": [("Whole.", None)]}
        with pytest.raises(UserError, match="cut into 11 steps, and the recipe has 3"):
            joined(source, {"id": "a_1", "steps": [{}] * 3})


def test_the_steps_of_another_corpus_are_matched_by_time(capsys):
    theirs = {"id": "a", "steps": steps((0, 5), (10, 20), (30, 50)), "speech": by_step(hi=0, peel=1, mash=2, fry=2)}
    source = write("other/recipes.jsonl", theirs)
    ours = {"id": "a", "steps": steps((11, 20), (30, 40), (40, 50))}
    assert joined(source, ours) == {"a": [("peel", 0), ("mash", 1), ("fry", 2)]}
    assert "Left out the lines that fall in none of ours" in capsys.readouterr().err
    assert timed(read_speech(source)) == [("hi", 0, 5), ("peel", 10, 20), ("mash fry", 30, 50)]


def test_or_else_by_text():
    texts = [{"text": text} for text in ("stir", "add salt", "stir")]
    source = write("other/recipes.jsonl", {"id": "a", "steps": texts, "speech": by_step(first=0, salt=1, again=2)})
    assert joined(source, {"id": "a", "steps": [{"text": "Add salt."}, {"text": "Stir."}]}) == {
        "a": [("salt", 0), ("again", 1)]
    }
    with pytest.raises(UserError, match="no times or texts to match them by"):
        joined(source, {"id": "a", "steps": [{"text": "Boil."}]})


def test_youcook2s_speech_joins_the_ingredient_lists(real_data):
    source = real_data / "corpora/youcook2_speech"
    speech = {recipe.id: recipe.speech for recipe in open_corpus(source).recipes}
    recipes = open_corpus(real_data / "published/youcook2_ingredients", speech=source).recipes
    assert sum(bool(recipe.speech) for recipe in recipes) == 1611
    assert all(recipe.speech == speech[recipe.id] for recipe in recipes)
