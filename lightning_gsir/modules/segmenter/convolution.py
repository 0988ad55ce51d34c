"""A convolution over time for videos that each have another length."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class RowConvolution(nn.Conv1d):
    """Over each row and the two that lie `reach` before and after it, from (T, width) to (T, width).

    It is one matrix product. oneDNN and cuDNN would make a plan for every new length, which takes longer than the work.
    """

    def __init__(self, width: int, reach: int) -> None:
        super().__init__(width, width, 3, padding=reach, dilation=reach)

    def forward(self, rows: Tensor) -> Tensor:
        reach = min(self.dilation[0], len(rows))
        padded = F.pad(rows, (0, 0, reach, reach))
        neighbours = torch.cat([padded[: len(rows)], rows, padded[2 * reach :]], dim=1)
        return F.linear(neighbours, self.weight.transpose(1, 2).flatten(1), self.bias)
