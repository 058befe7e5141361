"""Clipping holds for any finite weights that a coordinator might send."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.device import CPU
from siteapp.learning.trainer import Trainer
from siteapp.privacy.book_keeping import BookKeepingClipper
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.randomness import Randomness
from tests.learning.support import random_model, study_of


def clipped_length(inputs, slopes, bound):
    """One patient with several rows, whose loss has these slopes at a layer's outputs."""
    layer = nn.Linear(inputs.shape[-1], slopes.shape[-1])
    nn.init.zeros_(layer.weight)
    total = torch.empty(sum(each.numel() for each in layer.parameters()))
    BookKeepingClipper(layer).accumulate(
        lambda: (layer(inputs) * slopes).sum(), None, bound=bound, scale=1, total=total, keep=False
    )
    return float(total.double().norm())


@pytest.mark.parametrize("seed", range(20))
def test_rows_that_cancel(seed):
    x, y = np.random.default_rng(seed).integers(1, 2**20, 2) * 2.0**16
    slopes = torch.tensor([x, y, -(x + y)], dtype=torch.float32).view(1, 3, 1)
    assert clipped_length(torch.zeros(1, 3, 2), slopes, 5) <= 5
    assert (
        clipped_length(torch.zeros(1, 4, 2), torch.cat([slopes, slopes[:, :1] * 1e-8], 1), 5) <= 5
    )


@given(st.integers(-40, 37), st.integers(-40, 37), st.integers(-9, 3), st.sampled_from([1, 3]))
def test_values_that_underflow_or_overflow(input_size, slope_size, bound_size, rows):
    chance = torch.Generator().manual_seed(0)
    inputs = torch.randn(1, rows, 16, generator=chance) * 10.0**input_size
    slopes = torch.randn(1, rows, 16, generator=chance) * 10.0**slope_size
    assert clipped_length(inputs, slopes, 10.0**bound_size) <= 10.0**bound_size


def test_slopes_too_short_to_measure():
    assert clipped_length(torch.full((1, 1, 1), 1e19), torch.full((1, 1, 16), 2e-23), 1e-6) <= 1e-6


def test_dropout_cannot_be_predicted_from_torchs_generator():
    study = study_of("exome-risk", "published", method="full-batch")
    model, cohort = random_model(study), synthetic_cohort(study, 50, 1)
    trainer, sums = Trainer(model.layout, cohort, cohort, CPU), []
    for _ in range(2):
        torch.manual_seed(0)
        silent = Mechanism(Randomness(), noise_multiplier=0)
        sums.append(trainer.contribute("train", model, silent, 50))
    assert not np.array_equal(*sums)
