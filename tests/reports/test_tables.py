import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.registry import METRICS
from lightning_gsir.reports.tables.formats import markdown
from lightning_gsir.reports.tables.latex import latex
from lightning_gsir.reports.tables.table import Summary, Table
from lightning_gsir.runs.score_names import higher_is_better

SIGNS = "".join(map(chr, range(32, 127))) + "αΔ±→…–é\n\t\0"


def table(*names):
    def row(number, name):
        mean, spread = {"r1": 10.0 * number, "medr": 3.0}, {"r1": 0.5}
        return Summary(name, 2, mean, spread, {"r1": 11.74}, (-1, -2, 3), 4, ["r1"] * (number == 1), False, {}, [])

    return Table(names[0], "Scores.", ["r1", "medr"], [row(*pair) for pair in enumerate(names)], "r1")


@given(st.text(SIGNS, max_size=12))
def test_a_name_never_breaks_a_row(name):
    plain, odd = table("a", "b"), table(name, "b")
    for write, sign in (markdown, "|"), (latex, "&"), (latex, "%"), (latex, "\n"):
        counts = (re.sub(r"\\.", "", write(each)).count(sign) for each in (plain, odd))
        assert len(set(counts)) == 1


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and poppler")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles_and_prints_the_names(tmp_path, packages):
    names = [r"[a] \input{x} 5% #1 & $", "*--fast α", *(SIGNS[start : start + 20] for start in range(0, 110, 20))]
    document = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}" + "\n"
    (tmp_path / "paper.tex").write_text(document + latex(table(*names)) + r"\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert all(part in text for part in (names[0], names[1], "R@1", "Published"))


def test_a_plugins_score_is_bold_only_if_it_says_which_way_is_better(lightning):
    METRICS.register("silent")(lambda predictions, gold: 0)
    METRICS.register("error")(type("Error", (), {"higher_is_better": False}))
    assert [*map(higher_is_better, ["silent", "error", "gallery", "repetition4", "r5"])] == [
        None,
        False,
        None,
        False,
        True,
    ]
