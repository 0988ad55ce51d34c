"""The BiLSTM under the paper's CRF (Lample et al. 2016): a word is its vector and a reading of its characters."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence

_UNKNOWN = 0
_SPELLED = 20  # characters of a word that the character LSTM reads


class LstmTagger(nn.Module):
    def __init__(
        self,
        words: Sequence[str],
        rare_words: Sequence[str],
        characters: Sequence[str],
        tags: int,
        word_width: int,
        character_width: int,
        width: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.word_ids = {word: number for number, word in enumerate(words, 1)}
        self.character_ids = {character: number for number, character in enumerate(characters, 1)}
        self.rare_words = set(rare_words)
        self.word_vectors = nn.Embedding(len(words) + 1, word_width)
        self.character_vectors = nn.Embedding(len(characters) + 1, character_width)
        nn.init.normal_(self.word_vectors.weight, std=word_width**-0.5)
        self.spelling = nn.LSTM(character_width, character_width, bidirectional=True)
        self.dropout = nn.Dropout(dropout)
        self.context = nn.LSTM(word_width + 2 * character_width, width, bidirectional=True)
        self.output = nn.Sequential(nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, tags))

    def forward(self, words: Sequence[str]) -> Tensor:
        """(words, tags). In training a word that was seen only once is unknown half of the time."""
        device = self.word_vectors.weight.device
        ids = torch.tensor([self.word_ids.get(word.lower(), _UNKNOWN) for word in words])
        if self.training:
            ids[torch.tensor([word.lower() in self.rare_words for word in words]) & (torch.rand(len(ids)) < 0.5)] = (
                _UNKNOWN
            )
        spellings = [
            torch.tensor([self.character_ids.get(c, _UNKNOWN) for c in word[-_SPELLED:] or " "]) for word in words
        ]
        characters = self.character_vectors(pad_sequence(spellings).to(device))
        _, (ends, _) = self.spelling(pack_padded_sequence(characters, list(map(len, spellings)), enforce_sorted=False))
        vectors = torch.cat([self.word_vectors(ids.to(device)), *ends], 1)
        return self.output(self.context(self.dropout(vectors)[:, None])[0][:, 0])
