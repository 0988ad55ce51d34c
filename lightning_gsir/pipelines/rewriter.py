"""A chat model that tidies spoken instructions, and is not believed where it says more or less than the cook."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch

from lightning_gsir.console import note, progress
from lightning_gsir.errors import UserError
from lightning_gsir.nn.devices import fast_type
from lightning_gsir.nn.hub import from_hub
from lightning_gsir.text.faithful import is_faithful

_REQUEST = "Rewrite this as a short step of a recipe. Keep every food and amount, and add nothing.\n{}"
_EXAMPLES = {
    "Chop up these lovely leeks nice and small like that.": "Chop the leeks small.",
    "Throw in about two spoons of my miso. Give it a good old stir.": "Add two spoons of miso and stir.",
    "Pop that guy in the oven for like twelve minutes or so.": "Put it in the oven for twelve minutes.",
}


class Rewriter:
    """Any model that transformers loads as a causal language model with a chat template."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self._device = name, device

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        tokenizer = from_hub("AutoTokenizer", self.name)
        if not tokenizer.chat_template:
            raise UserError(f"'{self.name}' is no chat model. Name one such as HuggingFaceTB/SmolLM2-135M-Instruct.")
        return tokenizer, from_hub("AutoModelForCausalLM", self.name).to(self._device, fast_type(self._device))

    def rewrite(self, texts: Sequence[str]) -> list[str]:
        """Each English step as the model puts it, or else as it was."""
        answers = [self._answer(text) for text in progress(texts, "Rewriting", delay=5)]
        faithful = list(map(is_faithful, answers, texts))
        if unfaithful := faithful.count(False):
            note(f"Kept the cook's words in {unfaithful} steps, whose facts the model changed.")
        return [answer if good else text for answer, text, good in zip(answers, texts, faithful, strict=True)]

    @torch.no_grad()
    def _answer(self, text: str) -> str:
        tokenizer, model = self._loaded
        turns = [turn for said, step in _EXAMPLES.items() for turn in (_REQUEST.format(said), step)]
        chat = [
            {"role": "assistant" if number % 2 else "user", "content": content}
            for number, content in enumerate([*turns, _REQUEST.format(text)])
        ]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, enable_thinking=False, return_dict=True, return_tensors="pt"
        ).to(self._device)
        tokens = model.generate(**inputs, max_new_tokens=len(tokenizer.encode(text)) + 8, do_sample=False)
        return " ".join(tokenizer.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True).split())
