"""Clipping without per-patient gradients: the book-keeping method of Bu et al. 2023.

One backward pass goes to the layers' outputs only. A linear layer's gradient for a patient is
(output gradient)ᵀ × input, so its length follows from those two, and the clipped sum over
patients is one matrix product.
"""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from siteapp.privacy.clipping import Clipper, clipping_factors
from siteapp.privacy.groups import Groups
from siteapp.privacy.layer_rows import LayerRows

# Several rows' gradients can cancel, which rounding could mistake for a shorter length. This
# share of the longest that they could add up to, squared, covers float32's error.
_CANCELLATION = 1e-5
# A row this short can measure zero, and yet be multiplied by a huge one.
_UNDERFLOW = 1e-15


class _Term(NamedTuple):
    """One parameter's gradient: the sum over rows of `left`, times `right` if there is one.

    Both are [patients, rows, width].
    """

    left: Tensor
    right: Tensor | None = None

    def without_junk(self) -> "_Term":
        """Zero times infinity is NaN, so rows whose factor is zero have to be cleared."""
        return _Term(*(each.nan_to_num(0, 0, 0) for each in self if each is not None))


class BookKeepingClipper(Clipper):
    def __init__(self, network: nn.Module) -> None:
        super().__init__(network)
        self._sizes = [parameter.numel() for parameter in network.parameters()]

    def accumulate_rows(
        self,
        layers: list[LayerRows],
        groups: Groups | None,
        *,
        bound: float,
        scale: float,
        total: Tensor,
        keep: bool,
    ) -> None:
        terms = self._terms(layers)
        squares = reduce(torch.add, (_squared_lengths(term, groups) for term in terms))
        factors = clipping_factors(squares.sqrt(), bound).mul_(scale)
        if groups is not None:
            factors = factors[groups.of_row]
        if not factors.all():
            terms = [term.without_junk() for term in terms]
        factors = factors.view(-1, 1, 1)
        for (left, right), place in zip(terms, total.split(self._sizes), strict=True):  # type: ignore[no-untyped-call]
            weighted = (left * factors).flatten(0, 1)
            if right is None:
                place.copy_(weighted.sum(dim=0).add_(place) if keep else weighted.sum(dim=0))
            else:
                inputs = right.flatten(0, 1)
                place.view(weighted.shape[1], -1).addmm_(weighted.T, inputs, beta=int(keep))

    def _terms(self, layers: list[LayerRows]) -> list[_Term]:
        """In the order of the network's parameters."""
        terms = []
        for layer, inputs, slope in layers:
            if isinstance(layer, nn.LayerNorm):
                normalised = functional.layer_norm(inputs, layer.normalized_shape, eps=layer.eps)
                terms.append(_Term(slope * normalised))
            else:
                terms.append(_Term(slope, inputs))
            if layer.bias is not None:
                terms.append(_Term(slope))
        return terms


def _squared_lengths(term: _Term, groups: Groups | None) -> Tensor:
    def by_unit(rows: Tensor) -> Tensor:
        return rows if groups is None else groups.pad(rows).flatten(1, 2)

    left = by_unit(term.left)
    if term.right is None and left.shape[1] == 1:
        return left.square().sum(dim=(1, 2)) + _UNDERFLOW**2
    right = by_unit(torch.ones_like(term.left[:, :, :1]) if term.right is None else term.right)
    (_, rows, outputs), inputs = left.shape, right.shape[2]
    lefts, rights = (torch.linalg.vector_norm(each, dim=2) + _UNDERFLOW for each in (left, right))
    longest: Tensor = (lefts * rights).sum(dim=1).square()
    if rows == 1:
        return longest
    if rows * (inputs + outputs) < inputs * outputs:
        squares = ((left @ left.mT) * (right @ right.mT)).sum(dim=(1, 2))
    else:
        squares = (left.mT @ right).square().sum(dim=(1, 2))
    return squares + _CANCELLATION * longest
