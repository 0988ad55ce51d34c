"""Tiny language models of each kind, with random weights and T5's tokenizer."""

from pathlib import Path

from filelock import FileLock

FOLDER = Path(__file__).parent.parent / ".pytest_cache" / "language_models"
TOKENS = {"vocab_size": 32_128, "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": 0}
SIZES = {
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0},
    "bart": {
        "d_model": 16,
        "encoder_layers": 1,
        "decoder_layers": 1,
        "encoder_ffn_dim": 8,
        "decoder_ffn_dim": 8,
        "init_std": 0.3,
    },
    "gpt2": {"n_embd": 16, "n_layer": 1, "n_head": 2, "initializer_range": 0.3},
    "llama": {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2},
}


def write_language_models():
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / "lock"):
        for kind in SIZES:
            if not (FOLDER / kind / "model.safetensors").is_file():
                _write(kind)


def _write(kind):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

    torch.manual_seed(0)
    config = AutoConfig.for_model(kind, **TOKENS, **SIZES[kind])
    AutoTokenizer.from_pretrained("google-t5/t5-small").save_pretrained(FOLDER / kind)
    builder = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    builder.from_config(config).save_pretrained(FOLDER / kind)
