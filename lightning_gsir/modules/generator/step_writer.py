"""A pretrained vision-language model, prompted to write the instruction that some pictures show."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from PIL import Image

from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
PICTURE_SIDE = 512  # larger pictures are scaled down as they are read
_STEPS_AT_ONCE = 4  # keeps the default model within 2 GB
_MOST_TOKENS = 32
_QUESTION = "What cooking step is shown, and with which food?"
_ANSWER_START = " The next step of the recipe is to"  # left to itself, a small model answers "Cooking."


class StepWriter:
    """Any chat model that transformers loads as image-text-to-text. It is no `nn.Module`, so no checkpoint holds it."""

    def __init__(self, name: str = DEFAULT_MODEL) -> None:
        self.name = name

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        processor = from_hub("AutoProcessor", self.name, padding_side="left")
        processor.image_processor.do_image_splitting = False  # one tile a picture, where SmolVLM would take 17
        return processor, from_hub("AutoModelForImageTextToText", self.name)

    def write(
        self, pictures: Sequence[Sequence[Image.Image]], ingredients: Sequence[str], device: torch.device
    ) -> list[str]:
        """A sentence for each step of one recipe, from that step's pictures."""
        listed = f"The recipe's ingredients are: {', '.join(ingredients)}. " if ingredients else ""
        return [
            sentence
            for start in range(0, len(pictures), _STEPS_AT_ONCE)
            for sentence in self._answer(pictures[start : start + _STEPS_AT_ONCE], listed + _QUESTION, device)
        ]

    @torch.no_grad()
    def _answer(self, pictures: Sequence[Sequence[Image.Image]], question: str, device: torch.device) -> list[str]:
        processor, model = self._loaded
        question = re.sub(r"[<>]", " ", question)  # so that no ingredient is taken for a special token
        chats = [
            [{"role": "user", "content": [*({"type": "image"} for _ in own), {"type": "text", "text": question}]}]
            for own in pictures
        ]
        prompts = [chat + _ANSWER_START for chat in processor.apply_chat_template(chats, add_generation_prompt=True)]
        images = [list(own) for own in pictures] if any(pictures) else None
        inputs = processor(text=prompts, images=images, padding=True, return_tensors="pt").to(device, fast_type(device))
        with torch.autocast(device.type, enabled=False):
            tokens = model.to(device, fast_type(device)).generate(
                **inputs, max_new_tokens=_MOST_TOKENS, do_sample=False
            )
        answers = processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        sentences = [re.split(r"(?<=[a-z][.!?])\s", " ".join(answer.split()))[0] for answer in answers]
        return [sentence[:1].upper() + sentence[1:] for sentence in sentences]
