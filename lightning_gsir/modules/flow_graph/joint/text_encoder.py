"""A pretrained text encoder that gives a vector for each word of a text of any length.

Its weights stay frozen, in bfloat16, and training changes low-rank adapters (Hu et al. 2022). That saves a third of
the arithmetic and nearly all of the optimiser's work, and lets an ensemble share one copy of the weights.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModel

from lightning_gsir.errors import UserError
from lightning_gsir.nn.hub import from_hub

_PADDED_TO = 16  # tokens; a CPU builds a kernel for each new shape
_WINDOWS_AT_ONCE = 2
_ATTENTION_SCALE = 50  # a weight of a few hundredths already means something


def describe_encoder(name: str) -> dict[str, Any]:
    """What a checkpoint needs to build the encoder, and to split text as it did in training."""
    config, tokenizer = from_hub("AutoConfig", name), from_hub("AutoTokenizer", name)
    if config.is_encoder_decoder or tokenizer.mask_token_id is None:
        raise UserError(f"'{name}' is not an encoder of BERT's kind. Name one, such as FacebookAI/roberta-base.")
    return {
        "name": name,
        "config": config.to_json_string(use_diff=False),
        "tokenizer": tokenizer.backend_tokenizer.to_str(),
        "mask": tokenizer.mask_token_id,
        "window": min(tokenizer.model_max_length, config.max_position_embeddings) // _PADDED_TO * _PADDED_TO,
    }


class AdaptedLinear(nn.Module):
    """`Wx + b + B A x`, with frozen `W` and `b`, and an `A` and a `B` for each member. At rank 0 it is only frozen."""

    def __init__(self, frozen: nn.Linear, members: int, rank: int) -> None:
        super().__init__()
        self.frozen, self.member = frozen.bfloat16(), 0
        self.down = nn.ParameterList(
            torch.randn(rank, frozen.in_features) * frozen.in_features**-0.5 for _ in range(members if rank else 0)
        )
        self.up = nn.ParameterList(torch.zeros(frozen.out_features, rank) for _ in self.down)

    def forward(self, x: Tensor) -> Tensor:
        dtype = torch.get_autocast_dtype(x.device.type) if torch.is_autocast_enabled(x.device.type) else x.dtype
        rows, bias = x.flatten(0, -2).to(dtype), self.frozen.bias
        y = F.linear(rows, self.frozen.weight.to(dtype), None if bias is None else bias.to(dtype))
        if self.down:
            y = y + F.linear(F.linear(rows, self.down[self.member]), self.up[self.member])
        return y.unflatten(0, x.shape[:-1])


@dataclass
class Tokens:
    """A text cut into overlapping windows. Each token is read from the window in whose middle it stands."""

    ids: Tensor  # (windows, positions)
    is_real: Tensor  # (windows, positions)
    places: Tensor  # (tokens,) into the flattened windows
    word: Tensor  # (tokens,)
    first_tokens: Tensor  # (words,)
    first_places: Tensor  # (words,)

    def by_word(self, vectors: Tensor) -> Tensor:
        """(windows, positions, width) to each word's mean, (words, width)."""
        tokens, words = vectors.flatten(0, 1)[self.places].float(), len(self.first_tokens)
        sums = tokens.new_zeros(words, tokens.shape[1]).index_add(0, self.word, tokens)
        return sums / self.word.bincount(minlength=words).clamp(min=1)[:, None]


@dataclass
class Reading:
    """What one member makes of a text."""

    vectors: Tensor  # (words, width)
    attention: Tensor  # (words, positions, maps): of each word's first token, in its window
    tokens: Tokens

    def attention_among(self, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Indexes `i` and `j` into `words` wherever `j` is in `i`'s window, and (pairs, maps) of how `i` attends."""
        first, positions = self.tokens.first_tokens[words], self.attention.shape[1]
        columns = (self.tokens.first_places[words] % positions - first)[:, None] + first
        i, j = ((columns >= 0) & (columns < positions)).nonzero(as_tuple=True)
        weights = self.attention.flatten(0, 1).index_select(0, words[i] * positions + columns[i, j])
        return i, j, (_ATTENTION_SCALE * weights.float()).log1p()


class TextEncoder(nn.Module):
    """Keeps the first `layers` layers, and adapts those from `frozen_layers` up."""

    def __init__(
        self,
        description: dict[str, Any],
        layers: int | None,
        frozen_layers: int,
        members: int,
        rank: int,
        pretrained: bool = True,
    ) -> None:
        super().__init__()
        self.tokenizer = Tokenizer.from_str(description["tokenizer"])
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.mask_id, self.window = description["mask"], description["window"]
        self.model = _transformer(description, layers, pretrained).requires_grad_(False)
        config = self.model.config
        self.width, self.maps = config.hidden_size, config.num_hidden_layers * config.num_attention_heads
        for name, part in list(self.model.named_modules()):
            if isinstance(part, nn.Linear) and (layer := re.search(r"\.(\d+)\.", name)):
                self.model.set_submodule(name, AdaptedLinear(part, members, rank * (int(layer[1]) >= frozen_layers)))
            elif isinstance(part, nn.Dropout) and name.endswith("self.dropout"):
                part.p = 0.0  # on the attention weights it costs much and gains nothing
        self.adapted = [part for part in self.model.modules() if isinstance(part, AdaptedLinear)]
        self.register_buffer("mean_vector", self.model.get_input_embeddings().weight.mean(0))

    def tokenize(self, words: Sequence[str]) -> Tokens:
        encoding = self.tokenizer.encode("".join(f" {word}" for word in words))
        word_of_character = [number for number, word in enumerate(words) for _ in f" {word}"]
        inner = [position for position, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
        ids, offsets = encoding.ids, encoding.offsets
        first, last = (inner[0], inner[-1] + 1) if inner else (len(ids), len(ids))
        count, room = last - first, min(last - first, self.window - len(ids) + last - first)
        starts = torch.tensor([*range(0, count - room, max(1, room * 3 // 4)), count - room])
        windows = torch.tensor([ids[:first] + ids[first + start :][:room] + ids[last:] for start in starts.tolist()])
        padding = (0, -windows.shape[1] % _PADDED_TO)
        tokens = torch.arange(count)
        nearest = (2 * (tokens[:, None] - starts) + 1 - room).abs().argmin(1)
        places = nearest * (windows.shape[1] + padding[1]) + first + tokens - starts[nearest]
        word = torch.tensor(
            [word_of_character[max(0, offsets[position][1] - 1)] for position in inner], dtype=torch.long
        )
        padded = F.pad(windows, padding, value=self.model.config.pad_token_id or 0)
        is_real, device = F.pad(torch.ones_like(windows), padding), self.model.device
        first_tokens = torch.searchsorted(word, torch.arange(len(words)))
        first_places = F.pad(places, (0, 1), value=int(places[-1]) if count else 0)[
            first_tokens
        ]  # a last word may have no token
        return Tokens(*(x.to(device) for x in (padded, is_real, places, word, first_tokens, first_places)))

    def forward(self, tokens: Tokens, member: int, masking: float = 0.0) -> Reading:
        """By one member's adapters. In training, the share `masking` of the tokens is hidden."""
        for part in self.adapted:
            part.member = member
        ids = tokens.ids
        if self.training:
            ids = ids.masked_fill(torch.rand(ids.shape, device=ids.device) < masking, self.mask_id)
        window, position = tokens.first_places // ids.shape[1], tokens.first_places % ids.shape[1]
        states, rows = [], []
        for first in range(0, len(ids), _WINDOWS_AT_ONCE):  # of each window's attention, only the words' rows are kept
            some, own = slice(first, first + _WINDOWS_AT_ONCE), window // _WINDOWS_AT_ONCE == first // _WINDOWS_AT_ONCE
            output = self.model(input_ids=ids[some], attention_mask=tokens.is_real[some], output_attentions=True)
            states.append(output.last_hidden_state)
            rows.append(torch.cat([maps[window[own] - first, :, position[own]].mT for maps in output.attentions], 2))
        return Reading(tokens.by_word(torch.cat(states)), torch.cat(rows), tokens)

    def out_of_context(self, tokens: Tokens) -> Tensor:
        """(words, width): the input vectors, centred, whose cosine says how alike two words are."""
        return tokens.by_word(self.model.get_input_embeddings()(tokens.ids) - self.mean_vector)


def _transformer(description: dict[str, Any], layers: int | None, pretrained: bool) -> Any:
    values = json.loads(description["config"])
    config = AutoConfig.for_model(values.pop("model_type"), **values)
    config.num_hidden_layers = min(layers or config.num_hidden_layers, config.num_hidden_layers)
    # On a CPU the fused attention's backward pass is several times slower than two products and a softmax.
    options = {"attn_implementation": "eager", "dtype": torch.float32}
    if not pretrained:
        return AutoModel.from_config(config, trust_remote_code=False, **options)
    return from_hub("AutoModel", description["name"], config=config, **options).train()
