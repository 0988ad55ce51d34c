"""Words as the flow graph corpora cut them."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence

import regex

from lightning_gsir.text.word_boundaries import UNSPACED

SENTENCE_ENDS = frozenset(".!?。．！？")
_KANJI, _HIRAGANA, _KATAKANA = "々〆\u3400-\u9fff", "ぁ-ゟ", "ァ-ヺー-ヿｦ-ﾟ"
_JAPANESE = _KANJI + _HIRAGANA + _KATAKANA
_LETTERS = rf"(?:[^\W_{_JAPANESE}]|[°\u0300-\u036f])+"
_WORD = re.compile(rf"[{_JAPANESE}]+|{_LETTERS}(?:(?:[-–/⁄'’]|(?<=\d)[.,](?=\d)){_LETTERS})*|\S")
_ONE_SCRIPT = re.compile(rf"[{_KANJI}]+|[{_KATAKANA}]+|.")
_UNSPACED = re.compile(rf"[{_JAPANESE}\u3000-\u303f\uff00-\uffef]")
_LINE_BREAK_WITHOUT_SPACE = regex.compile(rf"(?<=[{UNSPACED}、。，！？」）])\n|\n(?=[{UNSPACED}「（])")
_LONGEST_WORD = 12


def is_japanese(text: str) -> bool:
    return 4 * len(_UNSPACED.findall(text)) > len(text)


def split_words(text: str, vocabulary: Container[str] = ()) -> list[str]:
    """Punctuation stands alone; 'stir-fry', '1/2' and '2.5cm' stay whole. Japanese is cut by the known words."""
    words: list[str] = []
    for piece in _WORD.findall(text):
        words += _japanese_words(piece, vocabulary) if re.match(f"[{_JAPANESE}]", piece) else [piece]
    return words


def _japanese_words(text: str, vocabulary: Container[str]) -> Iterator[str]:
    """The longest known word at each point, or else a run of one script."""
    while run := _ONE_SCRIPT.match(text):
        known = (text[:length] for length in range(_LONGEST_WORD, 0, -1) if text[:length] in vocabulary)
        yield (word := next(known, run[0]))
        text = text[len(word) :]


def join_words(words: Sequence[str]) -> str:
    """Readable text: no space before closing punctuation, after an opening bracket, or in Japanese."""
    text = ""
    for word in filter(None, words):
        touches = not text or text[-1] in "([" or word in (*".,;:!?)]", "'s", "n't")
        text += word if touches or _UNSPACED.search(text[-1] + word[0]) else f" {word}"
    return text


def join_lines(lines: Iterable[str]) -> str:
    """Wrapped lines as one. A line break is a space, except in scripts that are written without spaces."""
    return _LINE_BREAK_WITHOUT_SPACE.sub("", "\n".join(filter(None, lines))).replace("\n", " ")
