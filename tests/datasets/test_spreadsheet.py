import contextlib
import csv
import io
from datetime import time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from videos import write_numbered

from lightning_gsir import limits
from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.datasets.spreadsheet.cells import FrameTime, Times, list_items
from lightning_gsir.errors import UserError
from lightning_gsir.schema import Change, Recipe, Step

CLEAN = """video,start,end,text,ingredients,split
videos/salad.mp4,3.5,90,"Cut, then salt.",tomato; salt,train
videos/salad.mp4,90,1530,Add crème.,crème,train
videos/カレー.mp4,0,12,玉ねぎを切る,,test
"""
HEADER = "video,start,end,text\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "videos").mkdir()
    for name in "videos/salad.mp4", "videos/カレー.mp4", ".DS_Store", "~$steps.xlsx":
        (tmp_path / name).touch()
    return tmp_path


def expected(folder):
    salad = [Step(text="Cut, then salt.", start=3.5, end=90), Step(text="Add crème.", start=90, end=1530)]
    curry = [Step(text="玉ねぎを切る", start=0, end=12)]
    return [
        Recipe(id=name, split=split, video=str(folder / "videos" / f"{name}.mp4"), steps=steps, **more)
        for name, split, steps, more in [
            ("salad", "train", salad, {"ingredients": ["tomato", "salt", "crème"]}),
            ("カレー", "test", curry, {"language": "ja"}),
        ]
    ]


def read(folder, text, name="steps.csv"):
    (folder / name).write_bytes(text.encode())
    return open_corpus(folder / name).recipes


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy recipes, 2026\n\n" + CLEAN.replace("\n", ",,\r\n,,,\r\n"),
        CLEAN.replace("video,start,end,text", "Video File, Start (s), endTime, INSTRUCTION").replace(
            "train", "Training"
        ),
        CLEAN.replace("videos/salad.mp4,90", ",90").replace("videos/", "videos\\"),
        CLEAN.replace("videos/salad.mp4", "Salad").replace(",90", ",1:30").replace("1530", "0:25:30"),
        CLEAN + CLEAN.split("\n")[0] + "\nTotal,93.5,1632\n",
        "sep=;\nvideo;start;end;text;ingredients;split\nsalad.mp4;3,500;90;Cut, then salt.;tomato, salt;train\n"
        "salad.mp4;90;1.530,0;Add crème.;crème;\nカレー.mp4;0;12;玉ねぎを切る;-;test",
        "\n".join("\t".join(row) for row in csv.reader(io.StringIO(CLEAN))),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("split\n", "split\n,[ms],(ms)\n")
        .replace("3.5,90,", "3500,90000,")
        .replace("90,1530", "1:30,25:30")
        .replace("0,12", "0,12000"),
    ],
    ids=range(10),
)
def test_as_people_save_it(folder, text):
    assert read(folder, text) == open_corpus(folder).recipes == expected(folder)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("start (m),end (m)", "0.5,1.5", "1.5,3"),
        ("Start [minutes],End", "0:30,90 s", "1.5,3"),
        ("start_ms,endMs", '30000,"90,000"', "90000,180000"),
        ("start (hours),end (hours)", "30s,0.025", "1.5 min,0:03"),
        ("start (hh:mm),end (hh:mm)", "0:00:30,0:01:30", "0:01:30,0:03"),
        ("開始時間（分）,終了時間（分）", "0.5,1.5", "1.5,3"),
        ("start,duration", "30,60", "1:30,1:30"),
        ("Time (s),Length (min)", "30,1", "90,1.5"),
        ("from,to", "30,90", "90,180"),
        ("start,end,duration", "30,90,600", "90,180,600"),
        ("start_frame,stop_frame,start_timestamp,stop_timestamp", "1,2,0:30,1:30", "2,3,1:30,3:00"),
    ],
)
def test_units_and_durations(folder, header, first, second):
    (recipe,) = read(folder, f"video,{header},text\nsalad,{first},Cut\nsalad,{second},Mix")
    assert [(step.start, step.end) for step in recipe.steps] == [(30, 90), (90, 180)]


@pytest.mark.parametrize(
    "text",
    [
        "video,start,text\nyam,0:02.5,Mix\nyam,0.3,Cut",
        "video,start,end,text\nyam,00:00:00:03,00:00:02:05,Cut\nyam,00:00:02:05,00:00:04:00,Mix",
        "video,start (frames),end (frames),text\nyam,3,25,Cut\nyam,25,40,Mix",
        "time,text\n0.3,Cut\n2.5,Mix",
    ],
)
def test_times_that_take_the_video(tmp_path, text):
    write_numbered(tmp_path / "yam.mp4")  # 40 frames in 4 s
    (recipe,) = read(tmp_path, text, "yam.csv")
    assert recipe.steps == [Step(text="Cut", start=0.3, end=2.5), Step(text="Mix", start=2.5, end=4)]


@pytest.mark.parametrize(("cell", "message"), [("00:00:01:24", "10 frames a second"), ("01:00:00:00", "ends at 4 s")])
def test_timecodes_that_do_not_fit_the_video(tmp_path, cell, message):
    write_numbered(tmp_path / "yam.mp4")
    with pytest.raises(UserError, match=message):
        read(tmp_path, f"{HEADER}yam,0,{cell},Cut")


@pytest.mark.parametrize(("cell", "frame"), [("00:01:00;02", 1800), ("00:10:00;00", 17982), ("00:10:00:00", 18000)])
def test_timecodes_count_frames_as_ntsc_does(cell, frame):
    time, rate = Times([cell]).seconds(cell), 30000 / 1001
    assert isinstance(time, FrameTime) and time.at(rate) == pytest.approx(frame / rate)


def test_excels_text_with_tabs(folder):
    (folder / "readme.txt").write_bytes("Vidéo, text and more".encode("utf-16"))
    text = "\n".join("\t".join(row) for row in csv.reader(io.StringIO(CLEAN)))
    assert read(folder, text, "steps.txt") == open_corpus(folder).recipes == expected(folder)


def test_a_column_has_one_separator(folder):
    (recipe,) = read(folder, 'video,text,ingredients\na,Cut,"pears, ripe"\na,Mix,oil; salt')
    assert recipe.ingredients == ["pears, ripe", "oil", "salt"]


def test_a_stated_language_wins(folder):
    recipes = read(folder, "動画,手順,材料,language\na,梨を切る,梨、塩,\nb,梨を切る,,English")
    assert [(recipe.language, recipe.ingredients) for recipe in recipes] == [("ja", ["梨", "塩"]), ("en", [])]


def test_a_workbook_with_typed_times_and_a_sheet_for_each_split(folder, capsys):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    train, test = book.create_sheet("Train"), book.create_sheet("test")
    train.append(["Steps of the salad"])
    for sheet in train, test:
        sheet.append(["Video", "Start", "End", "Text", "Ingredients", "Remarks"])
    train.append(["salad.mp4", 3.5, time(1, 30), "Cut, then salt.", "tomato\nsalt", "blurred"])
    train.append([None, time(0, 1, 30), timedelta(hours=25, minutes=30), "Add crème.", "crème"])
    train["C3"].number_format = "h:mm"  # what Excel makes of a typed 1:30
    train.merge_cells("A3:A4")
    test.append(["カレー.mp4", 0, 12, "玉ねぎを切る"])
    book.save(folder / "steps.xlsx")
    assert open_corpus(folder).recipes == expected(folder)
    notes = capsys.readouterr().err
    assert "left out Sheet" in notes
    assert "not used: Remarks" in notes


def test_steps_and_changes_in_two_files(folder):
    (folder / "steps.csv").write_text("id,step,text,photo\nsalad,2,Mix.,b.jpg\nsalad,1,Cut.,a.jpg\n")
    (folder / "changes.tsv").write_text(
        "id\tstep\taction\tobject\tafter\tobject_from\nsalad\t1\tcut\tegg\ta.jpg\nsalad\t2\tmix\tcut\t0:09\t0"
    )
    (recipe,) = open_corpus(folder).recipes
    assert [(step.text, step.image) for step in recipe.steps] == [
        ("Cut.", str(folder / "a.jpg")),
        ("Mix.", str(folder / "b.jpg")),
    ]
    assert recipe.changes == [
        Change(step=0, action="cut", object="egg", after=str(folder / "a.jpg")),
        Change(step=1, action="mix", object="cut", after=9, object_from=0),
    ]


def test_a_sheet_of_recipes_beside_the_steps(folder):
    (folder / "recipes.csv").write_text("id,split,ingredients\nfirst,val,egg")
    (folder / "steps.csv").write_text("id," + HEADER + "first,a.mp4,0,1,cut\n,a.mp4,1,2,mix\n,b.mp4,0,1,fry")
    recipes = [(r.id, r.split, r.ingredients, len(r.steps)) for r in open_corpus(folder).recipes]
    assert recipes == [("first", "val", ["egg"], 2), ("b", None, [], 1)]


def test_changes_may_repeat_their_step(folder):
    (recipe,) = read(folder, "video,text,action,object\na,Cut both.,cut,egg\na,Cut both.,cut,ham\na,Mix.,mix,both")
    assert ([step.text for step in recipe.steps], [c.step for c in recipe.changes]) == (
        ["Cut both.", "Mix."],
        [0, 0, 1],
    )


def test_rows_are_joined_by_video_and_sorted_by_time(folder):
    recipes = read(folder, "id," + HEADER + "1,x/a.mp4,5,6,late\n2,y/a.mp4,0,1,other\n3,x/a.mp4,0,1,early")
    assert {r.id: [step.text for step in r.steps] for r in recipes} == {
        "x/a.mp4": ["early", "late"],
        "y/a.mp4": ["other"],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,strat,end,text\na,1,2,cut", "Did you mean 'start'"),
        ("video,start (beats),end (beats),text\na,1,2,cut", r"cannot read 'start \(beats\)'"),
        ("video,start (min),duration,text\na,1,2,cut", "'duration' may be in min or in seconds"),
        ("video,start (mm:ss),end,text\na,1.30,2,cut", "'1.30' is not written as mm:ss"),
        ("video,start,duration,text\na,,2,cut", "both its start and its end"),
        ("video,start,text\na,1,cut", "line 2: with no column 'end'.* a is missing"),
        (HEADER + "a,00:00:01:00,00:00:02:00,cut", "line 2, start: this time takes the video"),
        ("video,text,caption\na,b,c", "both give 'text'"),
        ("name,value\na,1", "no header row"),
        ("video,start,end,step\na,1,2,Cut it.", "name the column 'text'"),
        (HEADER + "a,1,2,cut\nChecked in May", "line 3: 'Checked in May' has no step"),
        (HEADER + "a,1,2,cut, then mix", "line 2: 'then mix' stands under no column"),
        (HEADER + 'a,1,2,"cut\na,2,3,mix', "line 2: cannot read the row"),
        (HEADER + 'a,1,"1,234",cut', "line 2, end: '1,234' may have decimals or thousands"),
        ("video;start;end\na;1,5;1.234", "may have decimals or thousands"),
        (HEADER + "a,0:45:00,1:30:00,cut", "misreading of mm:ss"),
        (HEADER + "a,soon,2,cut", "line 2, start: cannot read 'soon'"),
        (HEADER + "a,,2,cut", "both its start and its end"),
        (HEADER + "\na,3,2,cut", "line 3: the step ends at 2 s"),
        (HEADER + "a,1,2,cut\n" * 9000, "line 3002: 'a' is past the limit"),
        (HEADER + "a,1,2," + "x" * 6000, "past the limit"),
        (HEADER + "https://example.invalid/a.mp4,1,2,cut", "not a local path"),
        (CLEAN.replace("crème,train", "crème,test"), "line 3: 'salad' has two of split"),
    ],
    ids=range(23),
)
def test_mistakes(folder, text, message):
    with pytest.raises(UserError, match=message):
        read(folder, text)


def test_files_that_are_refused(folder, monkeypatch):
    for name in "a.csv", "b.csv":
        (folder / name).write_text(CLEAN)
    with pytest.raises(UserError, match="The steps of 'salad' are both in"):
        open_corpus(folder)
    for name, message in ("a.xls", "Save it as"), ("a.xlsx", "not a readable workbook"):
        with pytest.raises(UserError, match=message):
            read(folder, CLEAN, name)
    book = openpyxl.Workbook()
    for row in 1, 2, 3, 4:
        book.active.cell(row, 16_000, "far")
    book.save(folder / "a.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1_000_000)
    with pytest.raises(UserError, match="spans millions of cells"):
        open_corpus(folder / "a.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 100)
    with pytest.raises(UserError, match="unpacks to more"):
        open_corpus(folder / "a.xlsx")


@pytest.mark.parametrize("cell", ["90", "90 s", "1:30", "01:30,0", "0:01:30.000", "1m30s", "１分３０秒", "9E+01"])
def test_ways_to_write_a_time(cell):
    assert Times([cell]).seconds(cell) == 90


@pytest.mark.parametrize(
    ("cell", "items"),
    [
        ("eggs, beaten; salt", ["eggs, beaten", "salt"]),
        ("1,5 l milk, oil (olive, or any),", ["1,5 l milk", "oil (olive, or any)"]),
        ("塩、こしょう", ["塩", "こしょう"]),
        ("['egg', \"cook's salt\"]", ["egg", "cook's salt"]),
        ("[]", []),
    ],
)
def test_lists(cell, items):
    assert list_items(cell) == items


texts = st.text('ab ,;"\t\n塩|', max_size=12).map(lambda text: f"a{text}b")


@given(st.lists(st.tuples(st.integers(0, 5_000_000), texts), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_what_csv_writes_comes_back(tmp_path_factory, rows, delimiter, clock):
    rows.sort(key=lambda row: row[0])
    written = io.StringIO()
    times = [f"{ms // 60_000}:{ms % 60_000 / 1000:06.3f}" if clock else ms / 1000 for ms, _ in rows]
    cells = [["a.mp4", at, at, text] for at, (_, text) in zip(times, rows, strict=True)]
    csv.writer(written, delimiter=delimiter).writerows([HEADER.strip().split(","), *cells])
    (recipe,) = read(tmp_path_factory.mktemp("csv"), written.getvalue())
    assert recipe.steps == [Step(text=text, start=ms / 1000, end=ms / 1000) for ms, text in rows]


names = st.lists(
    st.sampled_from("id start end text step action before object_from split ingredients image".split()),
    min_size=1,
    unique=True,
)
cells = st.sampled_from(["", "a", "0", "1", "1:30", "-1", "1e99", "a.jpg", "..", "\0", '"', "val"]) | st.text(
    max_size=4
)


@given(names, st.lists(st.lists(cells, max_size=5), max_size=4))
def test_any_cells_are_read_or_refused_clearly(tmp_path_factory, header, rows):
    text = "\n".join(",".join(row) for row in [["video", *header], *rows])
    with contextlib.suppress(UserError):
        assert 1 <= len(read(tmp_path_factory.mktemp("fuzz"), text)) < len(text.splitlines())
