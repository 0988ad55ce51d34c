from itertools import accumulate, combinations_with_replacement, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gsir.features.listening.lines import Word, lines_of
from lightning_gsir.features.listening.voice import Span
from lightning_gsir.features.listening.windows import packed
from lightning_gsir.features.listening.word_times import best_starts
from lightning_gsir.video.sound import RATE


def words_of(text, space=" "):
    """A number in the text is a pause of so many seconds."""
    words, clock = [], 0.0
    for part in text.split():
        if not part[0].isdigit():
            words.append(Word(space + part, clock, clock + 0.3))
        clock += float(part) if part[0].isdigit() else 0.3
    return words


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("Ask Dr. Lee. Is it hot? Stir!", ["Ask Dr. Lee.", "Is it hot?", "Stir!"]),
        ("Add the... 2 salt.", ["Add the... salt."]),
        ("Add salt 9 and stir.", ["Add salt", "and stir."]),
        ("add salt 0.2 and stir 0.8 now fry", ["add salt and stir", "now fry"]),
        ("...", []),
    ],
)
def test_lines_are_sentences(text, lines):
    assert [line.text for line in lines_of(words_of(text))] == lines


def test_japanese_needs_no_spaces_or_full_stops():
    assert [line.text for line in lines_of(words_of("芋 を 切る 1 焼く。 はい", ""))] == ["芋を切る", "焼く。", "はい"]


@given(st.lists(st.sampled_from(["stir", "well,", "done.", "0.1", "0.7", "5"]), max_size=200).map(" ".join))
def test_lines_are_short_and_lose_no_word(text):
    lines = lines_of(words := words_of(text))
    assert " ".join(line.text for line in lines) == "".join(word.text for word in words).strip()
    assert all(line.end - line.start <= 12.01 for line in lines)
    assert all(line.end <= following.start for line, following in pairwise(lines))


class Numbered:
    """A sound whose samples are their own numbers."""

    def read(self, start, end):
        return np.arange(start, end)


@given(st.lists(st.tuples(st.integers(0, 60 * RATE), st.integers(RATE // 4, 10 * RATE)), max_size=12))
def test_windows_hold_all_the_voice_and_lead_back_to_its_time(pauses_and_lengths):
    bounds = list(accumulate(length for pair in pauses_and_lengths for length in pair))
    spans = list(map(Span, bounds[::2], bounds[1::2]))
    windows = packed(spans, 30)
    assert [span for window in windows for span in window.spans] == spans
    for window in windows:
        samples = window.samples(Numbered())
        assert len(samples) <= 30 * RATE
        words = [Word("a", *(np.searchsorted(samples, span) / RATE)) for span in window.spans]
        placed = [(word.start * RATE, word.end * RATE) for (word,) in window.placed(words)]
        assert np.allclose(placed, window.spans)


def test_a_word_that_takes_the_pause_before_it_is_placed_after_it():
    (window,) = packed([Span(RATE, 2 * RATE), Span(50 * RATE, 51 * RATE)], 30)  # at 0.5 s and 2.5 s of the window
    assert window.placed([Word("a", 0, 1.1), Word("b", 1.1, 2.75)]) == [[("a", 1, 1.6)], [("b", 50, 50.25)]]


@given(st.integers(1, 4), st.integers(1, 6), st.integers(0, 1000))
def test_the_alignment_is_the_best_one(rows, columns, seed):
    likeness = np.random.default_rng(seed).normal(size=(rows, columns))

    def total(starts):
        return sum(row[start:end].sum() for row, (start, end) in zip(likeness, pairwise([*starts, None]), strict=True))

    every = ((0, *cuts) for cuts in combinations_with_replacement(range(columns + 1), rows - 1))
    assert total(best_starts(likeness)) == pytest.approx(max(map(total, every)))
