"""Book-keeping against Opacus's per-sample gradients, and against one group at a time."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from opacus import GradSampleModule
from torch import nn

from coordinator.contract.recipe import FUSIONS
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.batch import Batch, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.gradient import PrivateGradient
from siteapp.learning.networks import build_network
from siteapp.learning.preprocessing import encode
from siteapp.privacy.book_keeping import BookKeepingClipper
from siteapp.privacy.clipping import SampleClipper
from siteapp.privacy.groups import Groups
from tests.learning.support import Spy, random_model, study_of

MOSAHIT, GNN = ("multiomics-survival", "published"), ("multimodal-gnn", "published")
STUDIES = {fusion: study_of(*MOSAHIT, network={"fusion": fusion}) for fusion in FUSIONS} | {
    "gnn": study_of(*GNN, method="full-batch", groups=4),
    "gnn, one matrix": study_of(*GNN, network={"weights_per_kind": False}),
    "fedcrohn": study_of("exome-risk", "published", network={"dropout": 0.0}),
    "linear": study_of("multimodal-gnn"),
}


def prepared(study, patients=12):
    model, cohort = random_model(study), synthetic_cohort(study, patients, 1)
    network = build_network(model.layout, CPU)
    network.load(model.weights)
    return network, Batch.of(encode(cohort, model.layout), outcomes_of(cohort), model, CPU)


def clipped(clipper, network, loss, bound, groups=None):
    total = torch.full((sum(each.numel() for each in network.parameters()),), torch.nan)
    clipper(network).accumulate(loss, groups, bound=bound, scale=1.0, total=total, keep=False)
    return total


class OpacusHooks:
    """The oracle: Opacus's whole path to per-sample gradients, sharing nothing with ours."""

    def __init__(self, network):
        self.hooks = GradSampleModule(network, loss_reduction="sum")

    def accumulate(self, loss, groups, *, bound, scale, total, keep):
        loss().backward()
        rows = torch.cat([each.grad_sample.flatten(1) for each in self.hooks.parameters()], dim=1)
        self.hooks.to_standard_module()
        total.copy_((bound / rows.norm(dim=1)).clamp(max=1) @ rows)


def assert_close(found, expected):
    assert expected.norm() > 0
    assert (found - expected).norm() <= 2e-3 * expected.norm()


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
@pytest.mark.parametrize("bound", [0.01, 1e6])
@pytest.mark.parametrize("clipper", [BookKeepingClipper, SampleClipper])
def test_clipping_matches_opacus(study, bound, clipper):
    network, batch = prepared(study)
    fast = clipped(clipper, network, lambda: network.loss(batch), bound)
    assert_close(fast, clipped(OpacusHooks, network, lambda: network.loss(batch), bound))


@pytest.mark.parametrize("name", ["attention", "gnn"])
@pytest.mark.parametrize("clipper", [BookKeepingClipper, SampleClipper])
def test_groups_match_one_group_at_a_time(name, clipper):
    network, batch = prepared(STUDIES[name], 30)
    group_of = torch.tensor([0] * 14 + [2] + [3] * 9 + [7] * 6)
    expected = torch.zeros_like(network.weights)
    for group in group_of.unique():
        members = group_of == group
        loss = network.loss(batch[members], Groups(group_of[members]))
        slope = torch.cat([g.flatten() for g in torch.autograd.grad(loss, [*network.parameters()])])
        expected += slope * min(1, 0.5 / slope.norm())
    groups = Groups(group_of)
    assert network.loss(batch, groups) != network.loss(batch)
    assert_close(
        clipped(clipper, network, lambda: network.loss(batch, groups), 0.5, groups), expected
    )


@pytest.mark.parametrize("name", ["attention", "gnn"])
@pytest.mark.parametrize("grouped", [False, True])
def test_a_gradient_that_is_not_finite_counts_as_zero(name, grouped):
    network, batch = prepared(STUDIES[name])
    batch.inputs[-1] = torch.nan

    def total(patients):
        groups = Groups(torch.arange(patients) // 4) if grouped else None
        some = batch[:patients]
        return clipped(BookKeepingClipper, network, lambda: network.loss(some, groups), 1, groups)

    assert_close(total(12), total(8 if grouped else 11))


@given(
    st.integers(1, 5), st.integers(1, 6), st.integers(2, 30), st.integers(1, 3), st.floats(0.01, 10)
)
def test_shared_layers_of_any_shape(patients, tokens, width, calls, bound):
    torch.manual_seed(width)
    network = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.LayerNorm(width, eps=0.1))
    inputs, aims = torch.randn(2, patients, tokens, width)

    def loss():
        hidden = inputs
        for _ in range(calls):
            hidden = network(hidden)
        return (hidden - aims).square().sum()

    fast = clipped(BookKeepingClipper, network, loss, bound)
    assert_close(fast, clipped(OpacusHooks, network, loss, bound))


def test_rows_that_cancel_cannot_hide_a_long_gradient():
    torch.manual_seed(0)
    layer = nn.Linear(64, 64, bias=False)
    for _ in range(30):
        large = torch.randn(64) * 1e4
        inputs = torch.stack([large, -large + torch.randn(64) * 1e-2])[None]
        total = clipped(BookKeepingClipper, layer, lambda x=inputs: layer(x).sum(), 0.01)
        assert total.norm() <= 0.01


@pytest.mark.parametrize("name", ["attention", "gnn", "linear", "fedcrohn"])
def test_empty_and_divided_batches(name, monkeypatch):
    network, batch = prepared(STUDIES[name], 40)
    gradient, total = PrivateGradient(network), torch.ones_like(network.weights)
    empty, whole, divided = Spy(), Spy(), Spy()
    gradient.compute(batch[:0], empty, 1.0, total)
    assert not np.any(empty.sums[0])
    gradient.compute(batch, whole, 1.0, total)

    def loss_on_a_small_device(some, groups, loss=network.loss):
        if len(some) > 25:
            raise torch.OutOfMemoryError
        return loss(some, groups)

    monkeypatch.setattr(network, "loss", loss_on_a_small_device)
    gradient.compute(batch, divided, 1.0, total)
    assert gradient.patients_at_once <= 16
    assert_close(*(torch.from_numpy(spy.sums[0]) for spy in (divided, whole)))


def test_an_unknown_layer_is_refused():
    with pytest.raises(TypeError):
        BookKeepingClipper(nn.Conv1d(1, 1, 1))
