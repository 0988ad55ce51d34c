"""Whisper (Radford et al. 2023), for windows of up to 30 seconds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import regex
import torch
from torch import Tensor

from lightning_gsir.errors import UserError
from lightning_gsir.features.listening.lines import Word
from lightning_gsir.features.listening.word_times import FRAME_SECONDS, attention_scores, token_starts
from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub
from lightning_gsir.text.word_boundaries import UNSPACED
from lightning_gsir.video.sound import RATE

_OWN_CODES = {"jv": "jw", "nb": "no", "fil": "tl"}  # where Whisper's differ from BCP 47
_WINDOWS_FOR_LANGUAGE = 4
# A chance and a mean log-probability. At the paper's 0.6, the noise of a kitchen can still become a sentence.
_NO_SPEECH, _UNSURE = 0.3, -1.0
_GUESSING = -1.5  # large-v3-turbo never says that there is no speech
_STARTS_WORD = regex.compile(rf"\s|[{UNSPACED}]")


class Recognised(NamedTuple):
    windows: list[list[Word] | None]  # `None` where the model only guessed, or never came to an end
    language: str


def batch_size(device: torch.device) -> int:
    """On a CPU, as many windows as keep whisper-small well under 3 GB."""
    return 16 if device.type != "cpu" else 2 if fast_type(device) == torch.float32 else 4


class Whisper:
    def __init__(self, name: str, device: torch.device) -> None:
        if (config := from_hub("AutoConfig", name)).model_type != "whisper":
            raise UserError(f"'{name}' is a {config.model_type} model. Name a Whisper, such as openai/whisper-base.")
        self._name, self._device = name, device
        self._tokenizer, self._spectrogram = from_hub("AutoTokenizer", name), from_hub("AutoFeatureExtractor", name)
        dtype = fast_type(device)
        plain = device.type == "cpu" and dtype == torch.bfloat16  # there, fused attention takes 2 to 7 times as long
        options = {"dtype": dtype, "attn_implementation": "eager" if plain else "sdpa", "use_kernels": False}
        network = from_hub("WhisperForConditionalGeneration", name, **options)
        self._network = network.to(self._device).eval()
        self._settings = network.generation_config
        marks = getattr(self._settings, "lang_to_id", None) or {}  # an English model has none
        self._language_tokens: dict[str, int] = {mark.strip("<|>"): token for mark, token in marks.items()}

    @torch.inference_mode()
    def recognise(self, sounds: Sequence[np.ndarray], language: str | None) -> Recognised:
        """The language is found from the first windows, if it is not given."""
        loud = [sound / max(np.abs(sound).max(), 1e-4) for sound in sounds]
        spectrograms = self._spectrogram(loud, sampling_rate=RATE, return_tensors="pt").input_features
        at_once = 1 if self._device.type == "cpu" else len(sounds)  # more would fall out of a processor's cache
        parts = spectrograms.to(self._device, self._network.dtype).split(at_once)
        heard = torch.cat([self._network.model.encoder(part).last_hidden_state for part in parts])
        language = language or self._language_of(heard[:_WINDOWS_FOR_LANGUAGE], sounds[:_WINDOWS_FOR_LANGUAGE])
        prompt, end = self._prompt(language), self._tokenizer.eos_token_id
        words = [
            self._timed_words(prompt, tokens[: tokens.index(end)], states, len(sound)) if end in tokens else None
            for tokens, states, sound in zip(self._decode(prompt, heard), heard, sounds, strict=True)
        ]
        return Recognised(words, language)

    def _logits(self, tokens: list[int], heard: Tensor) -> Tensor:
        tokens_in = torch.tensor([tokens] * len(heard), device=self._device)
        return self._network(encoder_outputs=(heard,), decoder_input_ids=tokens_in, use_cache=False).logits.float()

    def _language_of(self, heard: Tensor, sounds: Sequence[np.ndarray]) -> str:
        if not self._language_tokens:
            return "en"
        logits = self._logits([self._settings.decoder_start_token_id], heard)[:, 0]
        chances = logits[:, list(self._language_tokens.values())].softmax(-1).cpu().numpy()
        code = list(self._language_tokens)[np.dot([len(sound) for sound in sounds], chances).argmax()]
        return "jv" if code == "jw" else code

    def _prompt(self, language: str) -> list[int]:
        """It asks for the words as they are said, never for a translation."""
        code = _OWN_CODES.get(base := language.split("-")[0], base)
        if code not in (self._language_tokens or ["en"]):
            raise UserError(f"The model '{self._name}' does not know the language '{language}'. Choose another.")
        task = [self._language_tokens[code], self._settings.task_to_id["transcribe"]] if self._language_tokens else []
        return [self._settings.decoder_start_token_id, *task, self._settings.no_timestamps_token_id]

    def _decode(self, prompt: list[int], heard: Tensor) -> list[list[int]]:
        from transformers import GenerationMixin
        from transformers.modeling_outputs import BaseModelOutput

        # Whisper's own `generate` adds a walk over long sound, and hides whether a window came to its end.
        tokens: Any = GenerationMixin.generate(
            self._network,
            encoder_outputs=BaseModelOutput(heard),
            decoder_input_ids=torch.tensor([prompt] * len(heard), device=self._device),
            max_length=self._network.config.max_target_positions,
            do_sample=False,
            num_beams=1,
        )
        return tokens[:, len(prompt) :].tolist()

    def _timed_words(self, prompt: list[int], tokens: list[int], heard: Tensor, samples: int) -> list[Word] | None:
        if not (tokens := [token for token in tokens if token < self._tokenizer.eos_token_id]):
            return []
        with attention_scores(self._network) as scores:
            chances = self._logits(prompt + tokens, heard[None])[0].log_softmax(-1)
        first, frames = len(prompt) - 1, int(samples / RATE / FRAME_SECONDS) + 1  # `first` predicts the first token
        no_speech = chances[0, self._settings.no_timestamps_token_id - 1].exp()
        sureness = chances[range(first, first + len(tokens)), tokens].mean()
        if no_speech > _NO_SPEECH and sureness < _UNSURE:
            return []
        if sureness < _GUESSING:
            return None
        return self._words(tokens, token_starts([head[first:, :frames] for head in scores]).tolist())

    def _words(self, tokens: list[int], starts: list[float]) -> list[Word]:
        """`starts` has one more than `tokens`, for the end."""
        words: list[Word] = []
        first = 0
        for end in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:end], clean_up_tokenization_spaces=False)
            if text.endswith("\ufffd") and end - first < 4 and end < len(tokens):
                continue  # a character's bytes may lie in several tokens
            text = text.replace("\ufffd", "")
            if not words or _STARTS_WORD.match(text):
                words.append(Word(text, starts[first], starts[end]))
            else:  # punctuation takes the pause after a word, which is no part of the word
                said_until = starts[end] if any(map(str.isalnum, text)) else words[-1].end
                words[-1] = Word(words[-1].text + text, words[-1].start, said_until)
            first = end
        return words
