"""Sentences in which an ingredient's whole name is one token: the vocabulary's size plus its place in the list."""

import re
from collections.abc import Sequence

from lightning_gsir import limits
from lightning_gsir.text.mentions import IngredientNames
from lightning_gsir.text.tokenizers import UNK, Tokenizer

_FIRST_MARK = 0x10F000  # private-use characters stand for names while a sentence is split or joined
_MARK = re.compile(f"[{chr(_FIRST_MARK)}-{chr(_FIRST_MARK + limits.INGREDIENTS)}]")


def encode_with_pointers(tokenizer: Tokenizer, text: str, names: Sequence[str]) -> list[int]:
    marks = {chr(_FIRST_MARK + place): len(tokenizer) + place for place in range(len(names))}
    for mention in reversed(IngredientNames(names).find(text)):
        text = text[: mention.start] + chr(_FIRST_MARK + mention.ingredient) + text[mention.end :]
    tokens = tokenizer.split(text)
    return [marks.get(token, index) for token, index in zip(tokens, tokenizer.ids(tokens), strict=True)]


def decode_with_pointers(tokenizer: Tokenizer, ids: Sequence[int], names: Sequence[str]) -> str:
    words = len(tokenizer)
    text = tokenizer.join(
        tokenizer.vocabulary[i] if i < words else chr(_FIRST_MARK + i - words) for i in ids if i > UNK
    )
    by_mark = {chr(_FIRST_MARK + place): name for place, name in enumerate(names)}
    return _MARK.sub(lambda mark: by_mark.get(mark[0], ""), text)
