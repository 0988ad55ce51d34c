"""Where steps lie by pretrained encoders alone. The constants were chosen on training recipes of YouCook2."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from lightning_gsir.features.clues import Clues
from lightning_gsir.modules.aligner.lattice import Potentials

_FAINTEST_CUT = 0.05  # so likely is a step to start where the picture stands still, against an average moment


def untrained_potentials(clues: Clues, device: torch.device | str = "cpu") -> Potentials:
    """What is seen and what is said, added up. With neither, every step is laid where its place in the list says."""
    parts = []
    if clues.seen is not None and clues.pictures is not None:
        parts.append(_from_pictures(clues.seen, clues.pictures))
    if clues.said is not None:
        parts.append(_from_speech(clues.said, beside_pictures=bool(parts)))
    if not parts:
        nothing = torch.zeros(clues.steps, clues.rows, device=device)
        return Potentials(nothing, nothing, nothing, nothing, nothing[:, 0] - 3)
    return Potentials(*(torch.stack(same).sum(0) for same in zip(*parts, strict=True)))


def cuts(pictures: Tensor) -> Tensor:
    """(rows + 1): the log odds that a step starts or ends before each row, which rise as the picture changes."""
    change = normalize(pictures.float()).diff(dim=0).norm(dim=1) ** 3 + 1e-12  # so that a cut outweighs a shaky hand
    hardest = change.amax(0, keepdim=True)  # the video's own start and end count as such
    return (torch.cat([hardest, change, hardest]) / change.mean() + _FAINTEST_CUT).log()


def _from_pictures(seen: Tensor, pictures: Tensor) -> Potentials:
    edges = cuts(pictures).expand(len(seen), -1)
    return Potentials(3 * (seen - 2), edges[:, :-1], 2 * seen, edges[:, 1:], torch.full_like(seen[:, 0], -5.5))


def _from_speech(said: Tensor, beside_pictures: bool) -> Potentials:
    """A cook mostly names a step as it begins. Beside pictures, speech counts only as far as it is about the steps."""
    likeness = said[0] + 1.3 * said[1]
    inside, named = 6 * (likeness - 0.2).clamp(min=-0.15), 4 * (likeness - 0.4)
    weight = (2 * (likeness.amax(1).mean() - 0.4)).clamp(0, 1) if beside_pictures else 1.0
    parts = inside, named, named, torch.zeros_like(named), torch.full_like(named[:, 0], -1.5)
    return Potentials(*(weight * part for part in parts))
