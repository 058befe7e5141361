"""Groups of patients that may interact with each other, and with nobody else."""

import torch
from torch import Tensor


class Groups:
    """Lays rows out a group each, so that no operation along the other axes can mix groups."""

    def __init__(self, group_of_row: Tensor) -> None:
        """Rows come sorted by group."""
        _, self.of_row, sizes = group_of_row.unique_consecutive(
            return_inverse=True, return_counts=True
        )  # type: ignore[no-untyped-call]
        self.present: Tensor = torch.arange(int(sizes.max()), device=sizes.device) < sizes[:, None]

    def pad(self, rows: Tensor) -> Tensor:
        """[rows, ...] to [groups, largest group, ...], filled up with zeros."""
        padded = rows.new_zeros(*self.present.shape, *rows.shape[1:])
        padded[self.present] = rows
        return padded

    def unpad(self, padded: Tensor) -> Tensor:
        return padded[self.present]
