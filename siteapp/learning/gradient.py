"""The private gradient: clipped for each patient or group, summed, and given its noise."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from siteapp.learning.batch import Batch
from siteapp.learning.networks.base import PATIENTS_AT_ONCE, Network
from siteapp.privacy.book_keeping import BookKeepingClipper
from siteapp.privacy.clipping import Clipper, SampleClipper
from siteapp.privacy.groups import Groups
from siteapp.privacy.mechanism import Mechanism

# Up to this many weights, a copy for each patient costs little.
_SMALL_NETWORK = 1000


class PrivateGradient:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._recipe = network.layout.study.recipe
        # Opacus's steps are the quicker on a small network, but only many repay loading it.
        many = self._recipe.method == "minibatch" and network.layout.weight_count <= _SMALL_NETWORK
        self._clipper: Clipper = SampleClipper(network) if many else BookKeepingClipper(network)
        self.patients_at_once = PATIENTS_AT_ONCE

    def compute(self, batch: Batch, mechanism: Mechanism, scale: float, total: Tensor) -> None:
        """Fill `total` with `scale` times the noisy sum. An empty batch still gets its noise."""
        self._network.uniform = mechanism.uniform
        group_of = np.arange(len(batch))
        if self._recipe.groups:
            group_of = mechanism.assign(len(batch), self._recipe.groups)
            order = np.argsort(group_of, kind="stable")
            batch, group_of = batch[torch.from_numpy(order).to(total.device)], group_of[order]
        while True:
            try:
                self._sum(batch, group_of, scale, total)
                break
            except torch.OutOfMemoryError:
                if self.patients_at_once == 1:
                    raise
                self.patients_at_once //= 2
        # A patient swaps their group's clipped gradient for another, which can be its opposite.
        sensitivity = self._recipe.clip * scale * (2 if self._recipe.groups else 1)
        on_cpu = total.cpu()
        mechanism.add_noise(on_cpu.numpy(), sensitivity=sensitivity)
        if on_cpu is not total:
            total.copy_(on_cpu)

    def _sum(self, batch: Batch, group_of: NDArray[np.int64], scale: float, total: Tensor) -> None:
        if not len(batch):
            total.zero_()
        if not self._network.training:
            self._network.train()
        for rows in _whole_groups(group_of, self.patients_at_once):
            groups = None
            if self._recipe.groups:
                groups = Groups(torch.from_numpy(group_of[rows]).to(total.device))
            part = batch[rows]
            terms: dict[str, Any] = {"scale": scale, "total": total, "keep": rows.start > 0}
            if layers := self._network.known_slopes(part):
                self._clipper.accumulate_rows(layers, groups, bound=self._recipe.clip, **terms)
            else:
                loss = partial(self._network.loss, part, groups)
                self._clipper.accumulate(loss, groups, bound=self._recipe.clip, **terms)


def _whole_groups(group_of: NDArray[np.int64], patients: int) -> Iterator[slice]:
    """Runs of about this many rows that never divide a group."""
    start = 0
    while start < len(group_of):
        last = group_of[min(start + patients, len(group_of)) - 1]
        stop = int(np.searchsorted(group_of, last, side="right"))
        yield slice(start, stop)
        start = stop
