"""Text to ids and back, by words or by sentencepiece's pieces."""

import base64
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, Self

from lightning_gsir.errors import UserError

SPECIALS = ("[PAD]", "[CLS]", "[SEP]", "[VID]", "[BOS]", "[EOS]", "[UNK]")
PAD, CLS, SEP, VID, BOS, EOS, UNK = range(len(SPECIALS))
UNSPACED_LANGUAGES = frozenset({"ja", "zh", "th", "lo", "km", "my"})
TokenizerKind = Literal["auto", "words", "sentencepiece"]
_MORE_THAN_SPACES = re.compile("[^a-z0-9 ]|cannot|gimme|gonna|gotta|lemme|wanna")  # where nltk may split
_MAY_JOIN = re.compile("[^a-z0-9 ]|can not|gim me|gon na|got ta|lem me|wan na")


@lru_cache(maxsize=2**19)  # each text is split several times before the first batch
def _words(text: str) -> tuple[str, ...]:
    if not _MORE_THAN_SPACES.search(text := text.lower()):  # most steps, on which nltk is slow
        return tuple(text.split())
    from nltk.tokenize import NLTKWordTokenizer

    return tuple(NLTKWordTokenizer().tokenize(text))


def _train_pieces(texts: Sequence[str], size: int) -> str:
    from sentencepiece import SentencePieceTrainer

    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=max(size, len(set("".join(texts))) + 10),  # it refuses a size below the number of characters
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=2**15,
        num_threads=1,  # more would make the pieces depend on the machine
        minloglevel=2,
    )
    return base64.b64encode(model.getvalue()).decode()


class Tokenizer:
    """A vocabulary over nltk's lower-cased words or, given the base64 of a sentencepiece model, over its pieces.

    `Tokenizer(**tokenizer.state())` is the same tokenizer, and the state holds only strings.
    """

    def __init__(self, vocabulary: Sequence[str] = SPECIALS, pieces: str | None = None) -> None:
        self.vocabulary = list(vocabulary)
        self.pieces = pieces
        self._ids = {token: index for index, token in enumerate(self.vocabulary) if index > UNK}

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        kind: TokenizerKind = "auto",
        languages: Iterable[str] = (),
        min_count: int = 1,
        pieces: int = 1000,
    ) -> Self:
        """`auto` takes pieces if one of the `languages` is written without spaces, and else words."""
        texts = [" ".join(text.split()) for text in texts if text.strip()]
        if not texts:
            raise UserError("The training recipes have no text to learn a vocabulary from. Give their steps a text.")
        unspaced = any(language.lower().replace("_", "-").split("-")[0] in UNSPACED_LANGUAGES for language in languages)
        by_pieces = kind == "sentencepiece" or (kind == "auto" and unspaced)
        return cls(pieces=_train_pieces(texts, pieces) if by_pieces else None).extended(texts, min_count)

    def extended(self, texts: Iterable[str], min_count: int = 1) -> Self:
        """A tokenizer with the new tokens of `texts` after the present ones, whose ids stay. No piece is too rare."""
        counts = Counter(token for text in texts for token in self.split(text) if token not in self._ids)
        new = [token for token, count in counts.items() if self.pieces or count >= min_count]
        return type(self)(self.vocabulary + sorted(new, key=lambda token: (-counts[token], token)), self.pieces)

    def state(self) -> dict[str, Any]:
        return {"vocabulary": self.vocabulary, "pieces": self.pieces}

    def __len__(self) -> int:
        return len(self.vocabulary)

    @cached_property
    def _processor(self) -> Any:
        from sentencepiece import SentencePieceProcessor

        return SentencePieceProcessor(model_proto=base64.b64decode(self.pieces or ""))

    def split(self, text: str) -> list[str]:
        if not self.pieces:
            return list(_words(text))
        pieces = self._processor.encode(" ".join(text.split()), out_type=str)
        # A run of unknown characters comes as one piece. Apart, they can join the vocabulary in `extended`.
        return [part for piece in pieces for part in ([piece] if self._processor.piece_to_id(piece) else piece)]

    def join(self, tokens: Iterable[str]) -> str:
        if self.pieces:
            return "".join(tokens).replace("▁", " ").strip()
        if not _MAY_JOIN.search(text := " ".join(tokens)):
            return text
        from nltk.tokenize import TreebankWordDetokenizer

        return str(TreebankWordDetokenizer().detokenize([text]))

    def ids(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.get(token, UNK) for token in tokens]

    def encode(self, text: str) -> list[int]:
        """Without BOS and EOS."""
        return self.ids(self.split(text))

    def decode(self, ids: Iterable[int]) -> str:
        """The text, without special tokens."""
        return self.join(self.vocabulary[index] for index in ids if index > UNK)
