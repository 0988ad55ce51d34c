"""The GPU memory and the time of fine-tuning a picture encoder inside a generator, on the largest batches of YouCook2.

Each recipe has 16 steps, as the longest of YouCook2 has, and every clip is long enough to give all its frames.
Without a GPU, `--count` adds up the encoder's memory on fake tensors, which have shapes but no values.
"""

import argparse
import tempfile
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
from torch._subclasses import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.extraction import write_panning_video
from lightning_gsir.cli.process import import_lightning
from lightning_gsir.datasets.corpus import write_corpus
from lightning_gsir.nn.chunks import encode_in_chunks
from lightning_gsir.schema import Recipe, Step


class LiveBytes(TorchDispatchMode):
    """The most bytes that the tensors made within the block hold at once."""

    def __init__(self) -> None:
        super().__init__()
        self.peak, self._sizes = 0, weakref.WeakKeyDictionary[torch.UntypedStorage, int]()

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        for tensor in filter(torch.is_tensor, tree_leaves(result)):
            self._sizes[tensor.untyped_storage()] = tensor.untyped_storage().nbytes()
        self.peak = max(self.peak, sum(self._sizes.values()))
        return result


def counted_gigabytes(name: str, frames: int, encode: Callable[..., torch.Tensor] = encode_in_chunks) -> float:
    """Pixels, weights, activations, gradients and AdamW's moments, in float32."""
    with FakeTensorMode():
        encoder = timm.create_model(name, num_classes=0).eval()
        with LiveBytes() as live:
            encode(encoder, torch.empty(frames, *encoder.pretrained_cfg["input_size"])).sum().backward()
    return (live.peak + 3 * sum(weights.nbytes for weights in encoder.parameters())) / 1e9


def write_recipes(folder: Path, recipes: int, steps: int) -> None:
    """Two recipes in three are for training, in batches of `recipes`."""
    for split, seconds in ("train", 60), ("test", 61):
        write_panning_video(folder / f"{split}.mp4", seconds, height=144)
    clips = [Step(text=f"stir the pot {n} times", start=n * 0.5, end=n * 0.5 + 50) for n in range(steps)]
    splits = enumerate(["train"] * 2 * recipes + ["test"] * recipes)
    write_corpus([Recipe(id=f"{n}", video=str(folder / f"{s}.mp4"), split=s, steps=clips) for n, s in splits], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `fit`.")
    parser.add_argument("--encoder", default="resnet50.a1_in1k", help="a timm model; it gets random weights")
    parser.add_argument("--recipes", type=int, default=16, help="in a batch")
    parser.add_argument("--steps", type=int, default=16)
    parser.add_argument("--count", action="store_true", help="count the encoder's memory, and train nothing")
    args, options = parser.parse_known_args()
    if args.count:
        frames = args.recipes * args.steps * 8  # the default of `data.clip_frames`
        at_once = counted_gigabytes(args.encoder, frames, lambda encoder, pixels: encoder(pixels))
        in_chunks = counted_gigabytes(args.encoder, frames)
        print(f"{args.encoder}, {frames} frames: {at_once:.1f} GB at once, {in_chunks:.1f} GB in chunks")
        return
    import_lightning()
    from lightning_gsir.training.commands import fit_configs

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        timm.models._hub.save_for_hf(timm.create_model(args.encoder), folder / "encoder", safe_serialization=True)
        write_recipes(folder, args.recipes, args.steps)
        data = {"path": folder, "encoder": f"local-dir:{folder}/encoder", "finetune": "true", "cache": folder / "cache"}
        given = [f"--data.{name}={value}" for name, value in (data | {"batch_size": args.recipes}).items()]
        started = time.perf_counter()
        fit_configs(["mart"], [*given, "--trainer.max_epochs=1", *options], folder / "run")
    print(f"{args.encoder}: two training batches and one test batch in {time.perf_counter() - started:.0f} s")
    if torch.cuda.is_available():
        allocated, reserved = torch.cuda.max_memory_allocated() / 1e9, torch.cuda.max_memory_reserved() / 1e9
        print(f"peak on {torch.cuda.get_device_name()}: {allocated:.1f} GB allocated, {reserved:.1f} GB reserved")


if __name__ == "__main__":
    main()
