"""A pretrained language model of either kind, encoder-decoder or decoder-only, that continues prompts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface, AttentionMaskInterface, DynamicCache, EncoderDecoderCache

from lightning_gsir.nn.hub import from_hub

IGNORED = -100
_PADDED_TO = 8  # tokens; a CPU builds a kernel for each new shape
_CPU_TOKENS_AT_ONCE = 1_000
_GPU_TOKENS_AT_ONCE = 16_000


def _attention(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
    """The usual attention. In decoding, all sentences query one copy of the prompts, and not one copy each."""
    usual = AttentionInterface()["sdpa"]
    shared = len(key) != len(query)
    # T5's bias is zero towards the encoder. On a single key it has no effect, and its strides would rule out fusing.
    if "position_bias" in options and (shared or key.shape[2] == 1):
        options["position_bias"] = None
    if not shared:
        return usual(module, query, key, value, mask, **options)
    return usual(module, query.transpose(0, 2), key, value, mask.transpose(0, 2), **options)[0].transpose(0, 1), None


AttentionInterface.register("shared_prompts", _attention)
AttentionMaskInterface.register("shared_prompts", AttentionMaskInterface()["eager"])


@dataclass
class Sentences:
    """The sentences that are being written: the cache that `nn.decoding` takes."""

    count: int
    room: int
    device: torch.device
    keys: Any  # transformers' cache
    sees: Tensor  # (sentences, places): which places of the prompts are each one's own
    encoded: Tensor | None = None  # (1, places, width): an encoder's reading of all prompts, end to end
    written: int = 0

    def select(self, rows: Tensor) -> Self:
        getattr(self.keys, "self_attention_cache", self.keys).reorder_cache(rows)
        self.count, self.sees = len(rows), self.sees[rows]
        return self


class LanguageModel(nn.Module):
    """Prompts are (places, width) vectors, so that pictures can stand among the words.

    The word vectors stay frozen: that saves time, and keeps them out of checkpoints.
    """

    def __init__(self, name: str, adapter_rank: int, dropout: float) -> None:
        super().__init__()
        config, self.tokenizer = from_hub("AutoConfig", name), from_hub("AutoTokenizer", name)
        for setting, value in config.to_dict().items():  # each family has its own names for them
            if isinstance(value, float) and ("dropout" in setting or setting.endswith("pdrop")):
                setattr(config, setting, 0.0 if "attention" in setting or "attn" in setting else dropout)
        self.has_encoder = config.is_encoder_decoder
        kind = "AutoModelForSeq2SeqLM" if self.has_encoder else "AutoModelForCausalLM"
        attention = "shared_prompts" if self.has_encoder else None
        self.model = from_hub(kind, name, config=config, dtype=torch.float32, attn_implementation=attention).train()
        if adapter_rank:
            from peft import LoraConfig, inject_adapter_in_model

            adapters = LoraConfig(r=adapter_rank, lora_alpha=2 * adapter_rank, target_modules="all-linear")
            inject_adapter_in_model(adapters, self.model)
        for words in self.model.get_input_embeddings(), self.model.get_output_embeddings():
            words.requires_grad_(False)
        self._known: dict[str, list[int]] = {}
        self.end = self.tokenizer.eos_token_id
        self.start = config.decoder_start_token_id if self.has_encoder else self.encode("instruction:")[-1]
        self.prompt_end = [self.end] if self.has_encoder else self.encode("instruction:")[:-1]
        self.window: int = getattr(config, "max_position_embeddings", None) or 2**20
        self.vocabulary, self.width = self.model.get_output_embeddings().weight.shape[0], config.hidden_size

    def encode(self, text: str) -> list[int]:
        """As in the middle of a line. A user's text stays text, even if it spells a special token."""
        if text not in self._known:
            options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
            self._known[text] = self.tokenizer.encode(" " + text, **options)
        return self._known[text]

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self.tokenizer.decode(tokens, skip_special_tokens=True).split())

    def embed(self, tokens: Sequence[int] | Tensor) -> Tensor:
        return self.model.get_input_embeddings()(torch.as_tensor(tokens, device=self.model.device))

    def summed_loss(self, prompts: list[Tensor], sentences: list[list[int]]) -> Tensor:
        """The negative log likelihood of each sentence and its end, after its prompt."""
        losses = []
        for group in self._of_like_length(prompts):
            read, is_real = self._padded([prompts[index] for index in group])
            targets = [torch.tensor([*sentences[index], self.end]) for index in group]
            labels = pad_sequence(targets, batch_first=True, padding_value=IGNORED).to(read.device)
            given = F.pad(labels[:, :-1].clamp(min=0), (1, 0), value=self.start)
            if self.has_encoder:
                output = self.model(
                    inputs_embeds=read, attention_mask=is_real, decoder_input_ids=given, use_cache=False
                )
            else:
                read, is_real = torch.cat([read, self.embed(given)], 1), F.pad(is_real, (0, given.shape[1]), value=True)
                output = self._continue(read, is_real, logits_to_keep=given.shape[1], use_cache=False)
            real = labels != IGNORED
            losses.append(F.cross_entropy(output.logits[real].float(), labels[real], reduction="sum"))
        return torch.stack(losses).sum()

    def read(self, prompts: list[Tensor]) -> Tensor | None:
        """What an encoder makes of the prompts, end to end. It serves any number of calls of `begin`."""
        if not self.has_encoder:
            return None
        states: dict[int, Tensor] = {}
        for group in self._of_like_length(prompts):
            read, is_real = self._padded([prompts[index] for index in group])
            encoded = self.model.get_encoder()(inputs_embeds=read, attention_mask=is_real).last_hidden_state
            states |= {index: own[: len(prompts[index])] for index, own in zip(group, encoded, strict=True)}
        whole = torch.cat([states[index] for index in range(len(prompts))])
        return F.pad(whole, (0, 0, 0, -len(whole) % (8 * _PADDED_TO)))[None]

    @contextmanager
    def converting_once(self) -> Iterator[None]:
        """For decoding. Autocast keeps its copy only of trainable weights, and converts the others for every token."""
        frozen = [weights.requires_grad_(True) for weights in self.parameters() if not weights.requires_grad]
        try:
            yield
        finally:
            for weights in frozen:
                weights.requires_grad_(False)

    def begin(self, prompts: list[Tensor], encoded: Tensor | None, room: int) -> Sentences:
        """An empty sentence for each prompt."""
        device = self.model.device
        if encoded is None:
            keys, (read, is_real) = DynamicCache(config=self.model.config), self._padded(prompts)
            self._continue(read, is_real, cache=keys, use_cache=True, logits_to_keep=1)
            return Sentences(len(prompts), room, device, keys, is_real)
        ends = torch.tensor([0, *map(len, prompts)], device=device).cumsum(0)[:, None]
        places = torch.arange(encoded.shape[1], device=device)
        keys = EncoderDecoderCache(DynamicCache(), DynamicCache())
        return Sentences(len(prompts), room, device, keys, (ends[:-1] <= places) & (places < ends[1:]), encoded)

    def advance(self, tokens: Tensor, sentences: Sentences) -> Tensor:
        """From each sentence's latest token (n,) to the logits of its next (n, vocabulary)."""
        cached = {"cache": sentences.keys, "use_cache": True}
        if sentences.encoded is None:
            sentences.sees = F.pad(sentences.sees, (0, 1), value=True)
            return self._continue(self.embed(tokens[:, None]), sentences.sees, **cached).logits[:, 0]
        mask = torch.where(sentences.sees, 0.0, -torch.inf)[:, None, None]
        return self.model(
            encoder_outputs=(sentences.encoded,), attention_mask=mask, decoder_input_ids=tokens[:, None], **cached
        ).logits[:, 0]

    def _continue(self, read: Tensor, is_real: Tensor, **options: Any) -> Any:
        positions = (is_real.cumsum(1) - 1).clamp(min=0)[:, -read.shape[1] :]
        return self.model(inputs_embeds=read, attention_mask=is_real, position_ids=positions, **options)

    def _padded(self, prompts: list[Tensor]) -> tuple[Tensor, Tensor]:
        """With no encoder the padding goes first, so that the sentence follows its prompt directly."""
        longest = -(-max(map(len, prompts)) // _PADDED_TO) * _PADDED_TO
        sides = [(0, longest - len(own)) if self.has_encoder else (longest - len(own), 0) for own in prompts]
        pairs = list(zip(prompts, sides, strict=True))
        is_real = [F.pad(own.new_ones(len(own), dtype=torch.bool), side) for own, side in pairs]
        return torch.stack([F.pad(own, (0, 0, *side)) for own, side in pairs]), torch.stack(is_real)

    def _of_like_length(self, prompts: list[Tensor]) -> list[list[int]]:
        """Their indexes in groups, to be padded together. One step's speech may be ten times another's."""
        most = _CPU_TOKENS_AT_ONCE if prompts[0].is_cpu else _GPU_TOKENS_AT_ONCE
        groups: list[list[int]] = []
        for index in sorted(range(len(prompts)), key=lambda index: -len(prompts[index])):
            if not groups or (len(groups[-1]) + 1) * len(prompts[groups[-1][0]]) > most:
                groups.append([])
            groups[-1].append(index)
        return groups
