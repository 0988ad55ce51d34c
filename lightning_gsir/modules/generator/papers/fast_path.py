"""The papers' networks under `torch.compile`, on batches that are padded to a few sizes.

A GPU spends an eager step waiting for the host to launch thousands of small kernels. Compiled, a network becomes one
CUDA graph for each size, which is launched at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from lightning_gsir.datamodules.loading import Shares
from lightning_gsir.datamodules.procedure import ProcedureData
from lightning_gsir.nn.arrangement import Arrangement, Room, rooms_for
from lightning_gsir.nn.attention import NEVER, Cache
from lightning_gsir.nn.decoding import search
from lightning_gsir.nn.procedures import Procedures

_ROOMS = 8
_MEASURED_BATCHES, _MEASURED_EPOCHS = 250, 10  # at most
_DECODING_STRIDE = 64  # a fixed cache's sizes are multiples of this


class FastPath:
    """For one `network`, which has `forward(arrangement)` and `advance(tokens, cache)`."""

    def __init__(self, network: Any) -> None:
        self.network, self.rooms = network, list[Room]()
        self._compiled: dict[str, Callable[..., Tensor]] = {}
        self._fixed: Cache | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_compiled": {}, "_fixed": None}  # a compiled function cannot be pickled

    def _run(self, method: str, *inputs: Any) -> Tensor:
        if method not in self._compiled:
            self._compiled[method] = torch.compile(getattr(self.network, method), mode="reduce-overhead")
        torch.compiler.cudagraph_mark_step_begin()
        with torch._dynamo.config.patch(optimize_ddp=False):  # it would cut the graph into pieces
            return self._compiled[method](*inputs)

    def measure(self, data: ProcedureData) -> None:
        """Choose the sizes from the first training batches."""
        shares = Shares(data.dataset("train"))

        def of_epoch(epoch: int) -> Shares:
            shares.set_epoch(epoch)
            return shares

        first = islice(chain.from_iterable(map(of_epoch, range(_MEASURED_EPOCHS))), _MEASURED_BATCHES)
        self.rooms = rooms_for([Room.needed_by(data.batch("train", share, answers=True)) for share in first], _ROOMS)

    def room_for(self, needed: Room) -> Room | None:
        return next((room for room in self.rooms if room.holds(needed)), None)

    def logits(self, batch: Procedures) -> Tensor:
        """They hold until the next call. The rare batch that fits no room is run eagerly."""
        needed = Room.needed_by(batch)
        if (room := self.room_for(needed)) is None:
            return self.network(Arrangement.of(batch))
        padded = Arrangement.of(batch, room)
        if len(self.rooms) > 1:  # so that one compilation serves all rooms
            for tensor in padded.varying():
                torch._dynamo.maybe_mark_dynamic(tensor, 0)
        return self._run("forward", padded)[: needed.tokens]

    def search(self, cache: Cache, beams: int) -> list[list[int]]:
        self._fixed = fixed = _copied_into(self._fixed, cache, cache.count * beams)

        def advance(tokens: Tensor, used: _UsedRows) -> Tensor:
            fixed.written.fill_(used.written)  # type: ignore[attr-defined]
            return self._run("advance", F.pad(tokens, (0, fixed.count - len(tokens))), fixed)[: len(tokens)]

        return search(advance, _UsedRows(_tensors(fixed), cache.count, cache.room, cache.device), beams)

    def release(self) -> None:
        self._fixed = None


@dataclass
class _UsedRows:
    """The first `count` sequences of a fixed cache, as `search` sees them."""

    tensors: list[Tensor]
    count: int
    room: int
    device: torch.device
    written: int = 0

    def select(self, rows: Tensor) -> Self:
        for tensor in self.tensors:
            tensor[: len(rows)] = tensor.index_select(0, rows)
        self.count = len(rows)
        return self


def _tensors(cache: Cache) -> list[Tensor]:
    return [*cache.carried.values(), *chain(*cache.stored.values())]


def _copied_into(fixed: Cache | None, cache: Cache, sequences: int) -> Cache:
    """A CUDA graph works on tensors that never move or change their size. They are replaced only to grow."""
    sizes = [sequences, *(to.shape[1] for *_, to in cache.stored.values())]
    held = [fixed.count, *(to.shape[1] for *_, to in fixed.stored.values())] if fixed else [0] * len(sizes)
    kinds = [(tensor.dtype, tensor.device) for tensor in _tensors(cache)]
    fits = all(own >= size for own, size in zip(held, sizes, strict=True))
    if fixed is None or not fits or kinds != [(tensor.dtype, tensor.device) for tensor in _tensors(fixed)]:
        rounded = [-(-max(pair) // _DECODING_STRIDE) * _DECODING_STRIDE for pair in zip(held, sizes, strict=True)]
        fixed = _empty_like(cache, *rounded)
    for name, tensor in cache.carried.items():
        fixed.carried[name][: cache.count] = tensor
    for attention, (keys, values, to) in cache.stored.items():
        own_keys, own_values, own_to = (tensor[: cache.count] for tensor in fixed.stored[attention])
        start = own_to.shape[1] - to.shape[1]  # the words' places are the last
        own_keys[:, :, start:], own_values[:, :, start:], own_to[:, start:], own_to[:, :start] = keys, values, to, NEVER
    return fixed


def _empty_like(cache: Cache, sequences: int, *lengths: int) -> Cache:
    written: Any = torch.zeros((), dtype=torch.long, device=cache.device)  # a number would be compiled in
    fixed = Cache(sequences, cache.room, cache.device, cache.first_word, written)
    fixed.carried = {name: tensor.new_zeros(sequences, *tensor.shape[1:]) for name, tensor in cache.carried.items()}
    for (attention, (keys, _, to)), length in zip(cache.stored.items(), lengths, strict=True):
        shape = sequences, keys.shape[1], length, keys.shape[3]
        fixed.stored[attention] = keys.new_zeros(shape), keys.new_zeros(shape), to.new_zeros(sequences, length)
    for tensor in (written, *_tensors(fixed)):
        torch._dynamo.mark_static_address(tensor, guard=False)
    return fixed
