import pytest
import torch

from coordinator.contract.recipe import Recipe
from siteapp.learning.optimiser import Optimiser


@pytest.mark.parametrize(
    ("name", "oracle"), [("adam", torch.optim.Adam), ("rmsprop", torch.optim.RMSprop)]
)
def test_steps_match_torchs_own_class(name, oracle):
    recipe = Recipe("minibatch", 1, clip=1.0, learning_rate=0.05, weight_decay=0.1, optimiser=name)
    ours, theirs, chance = torch.ones(9), torch.ones(9), torch.Generator().manual_seed(0)
    optimiser = Optimiser(ours, recipe)
    for _ in range(2):
        reference = oracle([theirs], 0.05, weight_decay=0.1)
        for gradient in torch.randn(20, 9, generator=chance):
            theirs.grad = gradient.clone()
            reference.step()
            optimiser.step(gradient)
        torch.testing.assert_close(ours, theirs)
        optimiser.forget()
