"""Pretrained word vectors in GloVe's text format."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lightning_gsir.errors import UserError


def read_word_vectors(path: Path, vocabulary: Sequence[str], width: int) -> dict[int, np.ndarray]:
    """The vectors of those words that the file has, by their ids. Each line is a word and `width` numbers."""
    if not path.is_file():
        raise UserError(f"{path}: no such file of word vectors. Check the path.")
    ids, vectors = {word: index for index, word in enumerate(vocabulary)}, {}
    with path.open(encoding="utf-8-sig", errors="replace") as lines:  # line by line: such files reach 5 GB
        for number, line in enumerate(lines, 1):
            word, *rest = line.split(maxsplit=1) or [""]
            index = ids.get(word.lower())
            if index is None or (index in vectors and word != word.lower()):
                continue
            try:
                vector = np.array("".join(rest).split(), dtype=np.float32)
            except ValueError:  # GloVe has entries of several words, such as "at name@domain.com"
                continue
            if number == 1 and len(vector) == 1 and word.isdigit():  # word2vec's header
                continue
            if len(vector) != width or not np.isfinite(vector).all():
                raise UserError(
                    f"{path}, line {number}: expected {width} finite numbers, and found {len(vector)} values. "
                    "Mend the line, or set --model.word_width to the file's width."
                )
            vectors[index] = vector
    if not vectors:
        raise UserError(f"{path}: has no word of the vocabulary. Give a text file with a word and its numbers a line.")
    return vectors
