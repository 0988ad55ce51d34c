"""A pretrained vision-language model, prompted to write the instruction that some pictures show."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from PIL import Image
from torch import Tensor

from lightning_gsir.errors import UserError
from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub
from lightning_gsir.nn.lean_weights import image_text_model

PICTURE_SIDE = 512  # larger pictures are scaled down as they are read
_PICTURES_AT_ONCE = 6  # bounds the memory
_MOST_TOKENS = 32
_DRAFT_TOKENS = 12
_FIRST_TOKEN_SHARE = 0.15  # of its probability that goes to a word of several tokens
_QUESTION = "What cooking step is shown, and with which food?"
_ANSWER_START = " The next step of the recipe is to"  # left to itself, a small model answers "Cooking."

StepPictures = Sequence[Sequence[Image.Image]]


class Draft(NamedTuple):
    sentence: str
    odds: dict[str, float]  # how near the model came to writing each word, from 0 to 1


class StepWriter:
    """Any chat model that transformers loads as image-text-to-text. It is no `nn.Module`, so no checkpoint holds it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._model: Any = None

    @cached_property
    def _processor(self) -> Any:
        processor = from_hub("AutoProcessor", self.name, padding_side="left")
        if not hasattr(processor, "image_processor"):
            raise UserError(f"'{self.name}' takes no pictures. Name a vision-language model.")
        processor.image_processor.do_image_splitting = False  # one tile a picture, where SmolVLM would take 17
        return processor

    def write(self, pictures: StepPictures, ingredients: Sequence[str], device: torch.device) -> list[str]:
        """A sentence for each step of one recipe, from that step's pictures."""
        return [sentence for sentence, _ in self._answers(pictures, ingredients, device, _MOST_TOKENS, [])]

    def drafts(
        self, pictures: StepPictures, ingredients: Sequence[str], device: torch.device, words: Sequence[str]
    ) -> Iterator[Draft]:
        """A short sentence for each step, and the highest probability that each of `words` had at any place in it."""
        tokenizer = self._processor.tokenizer
        tokens = {word: _first_tokens(tokenizer, word) for word in words}
        for sentence, odds in self._answers(pictures, ingredients, device, _DRAFT_TOKENS, ["."]):
            yield Draft(sentence, {word: share * float(odds[ids].sum()) for word, (ids, share) in tokens.items()})

    @torch.no_grad()
    def _answers(
        self, pictures: StepPictures, ingredients: Sequence[str], device: torch.device, length: int, stops: list[str]
    ) -> Iterator[tuple[str, Tensor]]:
        """Each step's sentence, and the highest probability that each token of the vocabulary had in it."""
        tokenizer, dtype = self._processor.tokenizer, fast_type(device)
        self._model = (self._model or image_text_model(self.name, dtype)).to(device, dtype)
        size = max(_PICTURES_AT_ONCE // max([1, *map(len, pictures)]), 1)
        for start in range(0, len(pictures), size):
            inputs = self._prompts(pictures[start : start + size], ingredients).to(device, dtype)
            with torch.autocast(device.type, enabled=False):
                output = self._model.generate(
                    **inputs,
                    max_new_tokens=length,
                    eos_token_id=tokenizer.convert_tokens_to_ids([tokenizer.eos_token, *stops]),
                    pad_token_id=tokenizer.pad_token_id,
                    do_sample=False,
                    use_cache=True,
                    output_logits=True,
                    return_dict_in_generate=True,
                )
            tokens = output.sequences[:, inputs.input_ids.shape[1] :]
            odds = torch.stack(output.logits, 1).softmax(-1) * (tokens != tokenizer.pad_token_id)[..., None]
            sentences = map(_first_sentence, tokenizer.batch_decode(tokens, skip_special_tokens=True))
            yield from zip(sentences, odds.amax(1).cpu(), strict=True)

    def _prompts(self, pictures: StepPictures, ingredients: Sequence[str]) -> Any:
        processor = self._processor
        listed = f"The recipe's ingredients are: {', '.join(ingredients)}. " if ingredients else ""
        question = re.sub(r"[<>]", " ", listed + _QUESTION)  # so that no ingredient is taken for a special token
        chats = [
            [{"role": "user", "content": [*({"type": "image"} for _ in own), {"type": "text", "text": question}]}]
            for own in pictures
        ]
        prompts = [chat + _ANSWER_START for chat in processor.apply_chat_template(chats, add_generation_prompt=True)]
        images = [list(own) for own in pictures] if any(pictures) else None
        return processor(text=prompts, images=images, padding=True, return_tensors="pt")


def _first_tokens(tokenizer: Any, word: str) -> tuple[list[int], float]:
    """The tokens that are the word or its plural, or else the one that it starts with; and their share that is its."""
    forms = [tokenizer.encode(f" {word}{ending}", add_special_tokens=False) for ending in ("", "s", "es")]
    whole = [ids[0] for ids in forms if len(ids) == 1]
    return whole or forms[0][:1], 1.0 if len(forms[0]) == 1 else _FIRST_TOKEN_SHARE


def _first_sentence(answer: str) -> str:
    sentence = re.split(r"(?<=[a-z][.!?])\s", " ".join(answer.split()))[0]
    return sentence[:1].upper() + sentence[1:]
