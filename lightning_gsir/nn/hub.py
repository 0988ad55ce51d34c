"""Getting pretrained weights from a model hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lightning_gsir.errors import UserError

_PATIENCE_SECONDS = 10


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """Goes round every download, so that a failure is one clear message, and comes quickly."""
    from huggingface_hub import constants

    offline = constants.HF_HUB_OFFLINE
    is_local = Path(name.removeprefix("local-dir:")).is_dir()
    constants.HF_HUB_OFFLINE = offline or is_local or not _hub_answers()  # or it retries for a minute
    try:
        yield
    except UserError:
        raise
    except ImportError as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(f"The pretrained model '{name}' needs a package that is not installed: {cause}") from None
    except Exception as error:  # the hub's clients raise a dozen unrelated types
        cause = (
            "no connection" if constants.HF_HUB_OFFLINE and not is_local else str(error).strip().split("\n")[0][:200]
        )
        raise UserError(
            f"The pretrained model '{name}' is not cached and could not be downloaded ({cause}). "
            "Check its name and the network, or choose another."
        ) from None
    finally:
        constants.HF_HUB_OFFLINE = offline


def _hub_answers() -> bool:
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=_PATIENCE_SECONDS)
    except Exception:  # the type depends on the version's HTTP client
        return False
    return True


def from_hub(kind: str, name: str, **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained(name)`, with a short error, and running none of the model's own code."""
    import transformers

    with fetching(name):
        return getattr(transformers, kind).from_pretrained(name, trust_remote_code=False, **options)
