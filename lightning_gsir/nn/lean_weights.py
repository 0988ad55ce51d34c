"""Loading a pretrained model with no more memory than it then takes."""

from typing import Any

import torch
from safetensors import safe_open

from lightning_gsir.errors import UserError
from lightning_gsir.nn.hub import fetching, from_hub


def image_text_model(name: str, dtype: torch.dtype) -> Any:
    """Converted tensor by tensor. transformers holds a whole file of float32 weights beside their bfloat16 copies."""
    import transformers

    config = from_hub("AutoConfig", name)
    if type(config) not in (models := transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING):
        raise UserError(f"'{name}' is a {config.model_type} model. Name one that answers questions about pictures.")
    with fetching(name):
        file = transformers.utils.cached_file(name, "model.safetensors", _raise_exceptions_for_missing_entries=False)
    if file is None:  # it comes in shards, or in another format
        return from_hub("AutoModelForImageTextToText", name, dtype=dtype)
    with safe_open(file, "pt", backend="pread") as stored:
        tensors = ((key, stored.get_tensor(key)) for key in stored.keys())  # noqa: SIM118 (it is no dictionary)
        weights = {key: tensor.to(dtype) if tensor.is_floating_point() else tensor for key, tensor in tensors}
    return models[type(config)].from_pretrained(None, config=config, state_dict=weights, dtype=dtype, use_kernels=False)
