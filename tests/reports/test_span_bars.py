from xml.etree import ElementTree

from lightning_gsir.reports.examples import step_examples
from lightning_gsir.schema import Recipe, Step

TRUE = Recipe(id="a", duration=100, steps=[Step(text="<b>Cut", start=10, end=30), Step(text="Fry", start=50, end=90)])


def example(*steps):
    return step_examples([Recipe(id="a", steps=list(steps))], {"a": TRUE})[0]


def bars(svg):
    return [(bar.get("x"), bar.get("y"), bar[1].get("fill")) for bar in ElementTree.fromstring(svg).findall("{*}svg")]


def test_an_extra_step_shifts_no_other():
    shown = example(Step(start=0, end=5), Step(start=10, end=28), Step(start=55, end=90))
    assert [row["predicted"] for row in shown.rows] == ["1. (0.0–5.0 s)\n2. (10.0–28.0 s)", "3. (55.0–90.0 s)"]
    (extra, cut, fry), true = bars(shown.figures["predicted times"]), bars(shown.figures["reference times"])
    assert cut == true[0] and fry == ("55.0%", "0", true[1][2]) and len({extra[2], cut[2], fry[2]}) == 3
    assert ">1:30<" in shown.figures["reference times"] and "<b>" not in shown.figures["reference times"]


def test_a_named_step_has_its_classs_colour_and_overlapping_steps_lie_apart():
    shown = example(Step(text="Fry", label="Fry", start=10, end=30), Step(start=20, end=25))
    (wrong, inner), (_, fry) = bars(shown.figures["predicted times"]), bars(shown.figures["reference times"])
    assert wrong[2] == fry[2] and wrong[1] != inner[1]


def test_given_steps_keep_their_rows_wherever_they_are_placed():
    shown = example(Step(text="<b>Cut", start=60, end=80), Step(text="Fry"))
    assert [row["predicted"] for row in shown.rows] == ["<b>Cut (60.0–80.0 s)", "Fry"]
