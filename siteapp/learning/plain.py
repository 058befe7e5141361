"""Training without clipping or noise. What comes of it is not private."""

from collections.abc import Iterator

import torch

from coordinator.contract.recipe import Recipe
from siteapp.learning.batch import Batch
from siteapp.learning.networks import Network
from siteapp.learning.optimiser import Optimiser
from siteapp.privacy.groups import Groups


def plain_epochs(network: Network, patients: Batch, recipe: Recipe) -> Iterator[None]:
    """Trains for another epoch each time that it is asked. A batch is one group."""
    weights, parameters = network.weights, list(network.parameters())
    start = weights.clone() if recipe.proximal else weights
    optimiser = Optimiser(weights, recipe)
    while True:
        network.train()
        order = torch.randperm(len(patients), device=weights.device)
        for rows in order.chunk(-(-len(order) // recipe.batch_size)) if len(order) else ():
            loss = network.loss(patients[rows], Groups(torch.zeros_like(rows))) / len(rows)
            slopes = torch.autograd.grad(loss, parameters)
            gradient = torch.cat([slope.flatten() for slope in slopes]).nan_to_num_(0, 0, 0)
            if recipe.proximal:
                gradient.add_(weights - start, alpha=recipe.proximal)
            optimiser.step(gradient)
        yield
