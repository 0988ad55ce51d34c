"""The collected files that were once misread, through `lightning convert`."""

import subprocess
import sys

import pytest

from lightning_gsir.datasets.open import open_corpus
from lightning_gsir.text.ingredient_list import read_ingredients

# Each file's language, and its counts of ingredients and steps.
COUNTS = {
    **dict.fromkeys(["subtitles/rolling", "subtitles/whisper_folder", "subtitles/thumbnail"], ("en", 0, 3)),
    **dict.fromkeys(["subtitles/last_cue_overruns", "subtitles/backwards_cue"], ("en", 0, 2)),
    **dict.fromkeys(["subtitles/ruby", "subtitles/japanese"], ("ja", 0, 1)),
    **dict.fromkeys(["subtitles/elan", "sheets/timecode.csv"], ("en", 0, 1)),
    **dict.fromkeys(["recipes/schema_org.json", "recipes/step_headings.md", "sheets/excel_tab.txt"], ("en", 2, 2)),
    **dict.fromkeys(["recipes/links.md", "recipes/nodots.txt"], ("en", 2, 3)),
    **dict.fromkeys(["recipes/groups.txt", "sheets/ingr_per_step.csv"], ("en", 3, 2)),
    **dict.fromkeys(["recipes/tipmid.txt", "sheets/chapters.txt"], ("en", 0, 3)),
    **dict.fromkeys(["sheets/minutes.csv", "sheets/duration.csv", "sheets/starts_only.csv"], ("en", 0, 2)),
    "recipes/card.txt": ("en", 3, 3),
    "recipes/de.txt": ("de", 2, 2),
    "recipes/chinese.md": ("zh", 2, 2),
    "sheets/ja_utf8.csv": ("ja", 2, 2),
}
LAST_TIMES = {
    "subtitles/rolling": (6, 9),
    "subtitles/last_cue_overruns": (9, 20),
    "subtitles/elan": (0.3, 2.15),
    "sheets/minutes.csv": (90, 180),
    "sheets/duration.csv": (22, 30),
    "sheets/starts_only.csv": (21, 200),
    "sheets/timecode.csv": (3.48, 21.2),
}
FIRST_TEXTS = {"subtitles/ruby": "玉葱を切る", "recipes/links.md": "Slice the leeks."}
FIRST_TEXTS["recipes/step_headings.md"] = "Slice the leeks."


@pytest.fixture
def cases(real_data):
    if not (folder := real_data.parent / "cases").is_dir():
        pytest.skip("the collected files are not here")
    return folder


@pytest.mark.parametrize("name", COUNTS)
def test_a_collected_file(lightning, cases, name):
    lightning("convert", cases / name, "--out", "out")
    (recipe,) = open_corpus("out").recipes
    assert (recipe.language, len(recipe.ingredients), len(recipe.steps)) == COUNTS[name]
    assert not recipe.id.endswith(".mp4")
    if name in LAST_TIMES:
        assert (recipe.steps[-1].start, recipe.steps[-1].end) == LAST_TIMES[name]
    if name in FIRST_TEXTS:
        assert recipe.steps[0].text == FIRST_TEXTS[name]


def test_the_collected_files_that_give_no_recipe(lightning, cases):
    assert "the cues have no times" in lightning("convert", cases / "subtitles/all_at_zero", "--out", "out", code=2).err
    assert len(read_ingredients(cases / "recipes/ingr_one.txt")) == 2


def test_one_recipes_text_is_converted_without_torch(tmp_path):
    (tmp_path / "tea.md").write_text("# Tea\n\n1. Boil the water.\n2. Pour it.\n")
    script = (
        "import sys; from lightning_gsir.cli.main import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, "convert", tmp_path / "tea.md", "--out", tmp_path / "out"], check=True
    )
    (recipe,) = open_corpus(tmp_path / "out").recipes
    assert (recipe.id, recipe.title, len(recipe.steps)) == ("tea", "Tea", 2)
