"""Getting pretrained weights from a model hub. What is cached loads without the network."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lightning_gsir.errors import UserError

_PATIENCE_SECONDS = 10
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json")
# Offline, transformers goes on without these and says nothing: a tokenizer would have no words. By a part of the
# class's name.
_OPTIONAL_FILES = {
    "Tokenizer": _TOKENIZER_FILES,
    "AutoProcessor": (*_TOKENIZER_FILES, "processor_config.json", "preprocessor_config.json"),
    **dict.fromkeys(("LM", "Generation", "ToText"), ("generation_config.json",)),
}


def from_hub(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained(name)`, with a short error, and running no code from the hub."""
    import transformers

    def load() -> Any:
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)

    if "Model" in kind or "For" in kind:
        options["use_kernels"] = (
            False  # or on a GPU it fetches compiled layers, at each change from training to testing
        )
    if all(_is_known(name, file) for part, files in _OPTIONAL_FILES.items() if part in kind for file in files):
        with suppress(Exception), _offline(True):  # whatever it lacks is fetched, or reported, below
            return load()
    with fetching(name, weights=None):
        return load()


@contextmanager
def fetching(name: str, weights: str | None = "model.safetensors") -> Iterator[None]:
    """Goes round every download, so that a failure is one clear message, and comes quickly.

    `name` is the hub's, timm's or a folder. If the file `weights` is cached, the block stays off the network.
    """
    from huggingface_hub import is_offline_mode

    repository = name.removeprefix("hf-hub:") if "/" in name else f"timm/{name}"
    is_here = Path(name.removeprefix("local-dir:")).is_dir() or bool(weights and _is_cached(repository, weights))
    unreachable = not is_here and (is_offline_mode() or not _hub_answers())  # or it retries for a minute
    try:
        with _offline(is_here or unreachable):
            yield
    except UserError:
        raise
    except ImportError as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"The pretrained model '{name}' needs a package that is not installed: {cause}") from None
    except Exception as error:  # the hub's clients raise a dozen unrelated types
        cause = "no connection" if unreachable else str(error).strip().split("\n")[0][:200]
        raise UserError(
            f"The pretrained model '{name}' is not cached and could not be downloaded ({cause}). "
            "Check its name and the network, or choose another."
        ) from None


@contextmanager
def _offline(wanted: bool) -> Iterator[None]:
    from huggingface_hub import constants

    usual, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, wanted
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = usual


def _cache_entry(repository: str, file: str) -> Any:
    from huggingface_hub import try_to_load_from_cache

    try:
        return try_to_load_from_cache(repository, file)
    except ValueError:  # no name that the hub could have
        return None


def _is_cached(repository: str, file: str) -> bool:
    return isinstance(_cache_entry(repository, file), str)


def _is_known(repository: str, file: str) -> bool:
    """Whether the cache has the file, or has noted that the model has none."""
    return _cache_entry(repository, file) is not None


def _hub_answers() -> bool:
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=_PATIENCE_SECONDS)
    except Exception:  # the type depends on the version's HTTP client
        return False
    return True
