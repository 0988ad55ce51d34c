from torch import nn
from torch.nn import functional as F

from lightning_gsir import MODULES, Retriever, from_hub


@MODULES.register("my_sentence_retriever")
class MySentenceRetriever(Retriever):
    """Adds a frozen encoder's vector of the step's sentence to the picture before the change."""

    def __init__(self, spec, name: str = "sentence-transformers/all-MiniLM-L6-v2", width: int = 128, **kwargs):
        super().__init__(spec, **kwargs)
        self.words, self.encoder = from_hub("AutoTokenizer", name), from_hub("AutoModel", name).requires_grad_(False)
        self.text = nn.Linear(self.encoder.config.hidden_size, width)
        self.picture = nn.Linear(spec.picture_width, width)

    def embed_changes(self, changes, before):
        tokens = self.words(list(changes.sentences), padding=True, return_tensors="pt").to(self.device)
        real = tokens.attention_mask[..., None]
        sentences = (self.encoder(**tokens).last_hidden_state * real).sum(1) / real.sum(1)
        return 10 * F.normalize(self.text(sentences) + self.picture(before))

    def embed_pictures(self, pictures):
        return F.normalize(self.picture(pictures))
