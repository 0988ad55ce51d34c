from lightning_gsir import MODULES, Generator, Step, from_hub


@MODULES.register("my_t5")
class MyT5(Generator):
    """T5, fine-tuned to write each step from its number and the ingredient list."""

    def __init__(self, spec, name: str = "google-t5/t5-small", **kwargs):
        super().__init__(spec, **kwargs)
        self.words, self.t5 = from_hub("AutoTokenizer", name), from_hub("AutoModelForSeq2SeqLM", name).train()
        self.t5.shared.requires_grad_(False)  # frozen, the word vectors stay out of checkpoints

    def prompts(self, batch):
        steps = zip(batch.step_numbers, batch.ingredients, strict=True)
        texts = [f"step {number + 1} with {', '.join(names)}" for number, names in steps]
        return self.words(texts, padding=True, return_tensors="pt").to(self.device)

    def loss(self, batch):
        labels = self.words(batch.sentences, padding=True, return_tensors="pt").input_ids.to(self.device)
        return self.t5(**self.prompts(batch), labels=labels.masked_fill(labels == self.words.pad_token_id, -100)).loss

    def loss_terms(self, batch):  # the loss is a mean over T5's tokens
        return sum(map(len, self.words(batch.sentences).input_ids))

    def describe(self, batch):
        tokens = self.t5.generate(**self.prompts(batch), max_new_tokens=32, num_beams=self.beams)
        return [Step(text=text) for text in self.words.batch_decode(tokens, skip_special_tokens=True)]
