"""Our aligner."""

from typing import Any

import torch
from torch import Tensor

from lightning_gsir.callbacks.alignment import Aligned
from lightning_gsir.console import note
from lightning_gsir.datamodules.alignment import AlignmentBatch, AlignmentSpec
from lightning_gsir.errors import UserError
from lightning_gsir.features.clues import Clues
from lightning_gsir.modules.aligner.lattice import Potentials, log_total, place
from lightning_gsir.modules.aligner.network import AlignmentNetwork
from lightning_gsir.modules.aligner.unordered import order_shown
from lightning_gsir.modules.aligner.untrained import untrained_potentials
from lightning_gsir.modules.base import RecipeModule, Schedule
from lightning_gsir.schema import Step

_WRONG = 50.0  # the cost of showing a step that is missing, or of missing one that is shown


class Aligner(RecipeModule[AlignmentBatch]):
    """Finds the times of steps whose text is given. Any stretch may belong to no step, and any step may be missing.

    Args:
        learn: If false, nothing is trained, and the pretrained encoders decide alone.
        ordered: Whether the video has the steps in their given order.
        doubt: Added to the log odds that a step is not shown. At -100, every step gets times.
        width: The number of channels for each step at each moment.
        layers: The number of layers. Each doubles the stretch of video that a moment sees.
        dropout: The share of each layer's channels that is dropped.
    """

    task = "alignment"
    spec: AlignmentSpec
    gains_from_bf16 = False

    def __init__(
        self,
        spec: AlignmentSpec,
        learn: bool = True,
        ordered: bool = True,
        doubt: float = 0.0,
        width: int = 24,
        layers: int = 4,
        dropout: float = 0.1,
        learning_rate: float = 5e-3,
        weight_decay: float = 0.05,
        warmup: float = 0.1,
        schedule: Schedule = "cosine",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            spec, learning_rate=learning_rate, weight_decay=weight_decay, warmup=warmup, schedule=schedule, **kwargs
        )
        if not (1 <= layers <= 12 and width >= 1 and abs(doubt) <= 1000):
            raise UserError("model.layers must be from 1 to 12, model.width 1 or more, and model.doubt within ±1000.")
        self.ordered, self.doubt, self.network = ordered, doubt, None
        if learn and spec.text_width:
            sizes = spec.text_width, spec.picture_width - spec.speech_width, spec.speech_width
            self.network = AlignmentNetwork(*sizes, width, layers, dropout)
        elif not spec.works_untrained:
            raise UserError(
                "Untrained, the aligner needs speech, or pictures by an encoder that reads the steps' language, such "
                "as --data.encoder siglip2. Otherwise it must learn, from training steps with `start` and `end`."
            )
        elif learn and spec.pretrained:
            note("No training step has times, so the aligner stays untrained.")

    def potentials(self, clues: Clues, trained: bool = True) -> Potentials:
        untrained = untrained_potentials(clues, self.device)
        return self.network(clues, untrained) if self.network and trained else untrained

    def loss(self, batch: AlignmentBatch) -> Tensor:
        losses = [_loss(self.potentials(clues), spans) for clues, spans in zip(batch.clues, batch.spans, strict=True)]
        return torch.stack(losses).mean().float().to(self.device)

    def predict(self, batch: AlignmentBatch) -> list[Aligned]:
        reported = self._trainer is not None and self.trainer.state.fn in ("validate", "test")
        with_control = reported and self.network is not None and self.spec.works_untrained
        return [Aligned(self.align(c), self.align(c, trained=False) if with_control else None) for c in batch.clues]

    def align(self, clues: Clues, trained: bool = True) -> list[Step]:
        """For each step its times, unless it is not shown, and the confidence in that."""
        order = list(range(clues.steps))
        if not self.ordered:
            fits = untrained_potentials(clues, self.device).key
            order = order_shown(fits + 10 * self.network.learnt_fit(clues) if self.network and trained else fits)
            clues = clues.in_order(order)
        potentials = self.potentials(clues, trained)
        placements = place(potentials._replace(left_out=potentials.left_out + self.doubt))
        steps = {
            at: placement.as_step(clues.seconds / clues.rows) for at, placement in zip(order, placements, strict=True)
        }
        return [steps[at] for at in range(clues.steps)]


def _loss(potentials: Potentials, spans: Tensor) -> Tensor:
    """Minus the log probability, for each step, of the ways that come near the true `spans` (steps, 2), in rows.

    Near is enough: people disagree on where a step starts, and their spans may overlap.
    """
    spans, rows = spans.to(potentials.key), torch.arange(potentials.key.shape[1], device=potentials.key.device)
    shown = ~spans[:, 0].isnan()
    starts, ends = spans.nan_to_num().T[..., None]
    near = potentials._replace(
        first=potentials.first - torch.where(shown[:, None], (rows - starts).abs(), _WRONG),
        last=potentials.last - shown[:, None] * (rows + 1 - ends).abs(),
        left_out=potentials.left_out - shown * _WRONG,
    )
    of_all, of_near = log_total(Potentials(*map(torch.stack, zip(potentials, near, strict=True))))
    return (of_all - of_near) / len(spans)
