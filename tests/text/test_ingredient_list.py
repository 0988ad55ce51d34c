import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.errors import UserError
from lightning_gsir.text.ingredient_list import read_ingredients
from lightning_gsir.text.lists import split_list

LIST = ["1 pear (soft, sliced)", "honey"]


@pytest.mark.parametrize(
    "text",
    [
        "1 pear (soft, sliced), honey\n",
        "Zutaten: 1 pear (soft, sliced); honey.",
        "1 pear (soft, sliced),\nhoney",
        "# Pears\n## Ingredients\n- 1 *pear* (soft, sliced)\n- [honey](/h)\n## Method\nEat them.",
        "For the base:\n▢ 1 pear (soft, sliced)\n\nTopping\n▢ honey",
        '["1 pear (soft, sliced)", "honey"]',
    ],
)
def test_ways_to_write_a_list(tmp_path, text):
    (tmp_path / "list.txt").write_text(text, encoding="utf-8")
    assert read_ingredients(tmp_path / "list.txt") == LIST


def test_an_empty_list_is_refused(tmp_path):
    (tmp_path / "list.txt").write_text("Ingredients:\n")
    with pytest.raises(UserError, match="lists 0 ingredients"):
        read_ingredients(tmp_path / "list.txt")


@pytest.mark.parametrize(
    "items",
    [
        ["1 leek, finely chopped", "linseed", "salt, to taste"],
        ["stock [veal (or beef, if need be), hot]", "1,5 l milk"],
        ["oil (olive", "salt"],
        ["塩（粗塩、少々）", "酢"],
    ],
)
def test_commas_that_part_no_items(items):
    assert split_list(", ".join(items)) == items


@given(st.lists(st.sampled_from(["egg", "oil, olive", "rice (a; b)", "1,5 l milk"]), min_size=2))
def test_semicolons_part_any_items(items):
    assert split_list("; ".join(items)) == items
