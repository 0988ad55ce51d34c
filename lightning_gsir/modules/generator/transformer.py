"""A plain Transformer on packed rows, as an encoder or a decoder."""

from torch import Tensor, nn
from torch.nn import functional as F

from lightning_gsir.modules.generator.embedding import Sizes
from lightning_gsir.nn.attention import Attention, Cache, Layout, Scope
from lightning_gsir.nn.layers import layer_norm
from lightning_gsir.nn.packing import Packed, Places


class Residual(nn.Module):
    """norm(x + linear(update))"""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(sizes.width, sizes.width), layer_norm(sizes.width)
        self.dropout = nn.Dropout(sizes.dropout)

    def forward(self, x: Tensor, update: Tensor) -> Tensor:
        return self.norm(x + self.dropout(self.linear(update)))


class Layer(nn.Module):
    def __init__(self, sizes: Sizes, cross: bool) -> None:
        super().__init__()
        self.attention, self.attended = Attention(sizes.width, sizes.heads, sizes.dropout), Residual(sizes)
        if cross:
            self.cross, self.crossed = Attention(sizes.width, sizes.heads, sizes.dropout), Residual(sizes)
        self.inner, self.out = nn.Linear(sizes.width, sizes.width), Residual(sizes)

    def forward(
        self, x: Tensor, source: Tensor, scope: Scope, context: Tensor | None = None, across: Scope | None = None
    ) -> Tensor:
        x = self.attended(x, self.attention(x, source, scope))
        if across:
            x = self.crossed(x, self.cross(x, context, across))
        return self.out(x, F.gelu(self.inner(x)))


class Encoder(nn.Module):
    """Every row sees all the rows of its sequence."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(sizes, cross=False) for _ in range(sizes.layers))

    def forward(self, rows: Packed, only_first: bool = False) -> Packed:
        """The encoded rows. With `only_first`, the last layer computes only the leading ones, one a sequence."""
        layout = Layout(rows, rows)
        for number, layer in enumerate(self.layers, 1):
            source, count = rows, rows.places.count
            if only_first and number == len(self.layers):
                rows = Packed.of(rows.values[:count], Places.even(count, 1, rows.values))
                layout = Layout(rows, source)
            rows = rows.holding(layer(rows.values, source.values, layout))
        return rows


class Decoder(nn.Module):
    """A word sees the words up to itself, and its sequence's context, which must stand before `first_word`."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.first_word, self.room = sizes.clip_positions, sizes.text_positions
        self.layers = nn.ModuleList(Layer(sizes, cross=True) for _ in range(sizes.layers))

    def forward(self, text: Packed, context: Packed) -> Tensor:
        x, own, across = text.values, Layout(text, text, self.first_word), Layout(text, context)
        for layer in self.layers:
            x = layer(x, x, own, context.values, across)
        return x

    def start(self, context: Packed) -> Cache:
        cache = Cache(context.places.count, self.room, context.values.device, self.first_word)
        nothing = Packed.of(context.values[:0], Places.even(cache.count, 0, context.values))
        for layer in self.layers:
            cache.store(layer.attention, nothing)  # type: ignore[arg-type]
            cache.store(layer.cross, context, with_words=False)  # type: ignore[arg-type]
        return cache

    def advance(self, x: Tensor, cache: Cache) -> Tensor:
        for layer in self.layers:
            x = layer(x, x, cache, None, cache)
        return x
