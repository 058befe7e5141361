"""Models fitted at one site without noise: the site's own, and the federated one tuned to it.

Both come from one procedure, which sees the site's training patients only. They have no ε.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import torch
from msgspec.structs import replace
from scipy.optimize import minimize

from coordinator.contract.layout import Layout, Model, Vector
from coordinator.contract.life_table import log_rates, years_in_bins
from coordinator.contract.recipe import Linear
from siteapp.cohort import Cohort, Floats
from siteapp.learning.batch import Batch, Outcomes, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.networks import Network, build_network
from siteapp.learning.plain import plain_epochs
from siteapp.learning.preprocessing import encode

_FOLDS = 5
# How much the site's patients may add to a linear score, as a prior standard deviation.
_FREEDOMS = (0.25, 0.5, 1.0, 2.0, 4.0)
# The same for the factor on each kind's share of the federated score.
_TRUST_DOUBT = 0.5
_WIDE = 100
_MOST_EPOCHS, _MOST_STEPS, _PATIENCE = 100, 2000, 10


def train_alone(layout: Layout, cohort: Cohort, device: torch.device = CPU) -> Model:
    return _fit(layout.initial_model(np.random.default_rng(0)), cohort, device, untrained=True)


def tune(model: Model, cohort: Cohort, device: torch.device = CPU) -> Model:
    return _fit(model, cohort, device, untrained=False)


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """For dropout and shuffling, and only inside the block."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def _fit(start: Model, cohort: Cohort, device: torch.device, *, untrained: bool) -> Model:
    layout = start.layout
    model = Model(layout, start.values.copy())
    if len(cohort) < _FOLDS:
        return model
    encoded, outcomes = encode(cohort, layout), outcomes_of(cohort)
    linear = isinstance(layout.study.network, Linear)
    # A trained network would be lost on other inputs, but a linear model can be converted.
    if linear or untrained:
        _measure(model, encoded, outcomes)
    network = build_network(layout, CPU if linear else device)
    batch = Batch.of(encoded, outcomes, model, network.weights.device)
    # Outcomes are dealt evenly over the folds.
    fold_of = torch.from_numpy(np.lexsort((outcomes.label, outcomes.event)).argsort() % _FOLDS)
    if linear:
        slopes = start.named_arrays()["output.weight"].astype(np.float64) * model.scale
        slopes = np.clip(slopes / np.maximum(start.scale, 1e-20), -1e6, 1e6)
        fitted = _ridge(network, batch, torch.tensor(slopes, dtype=torch.float32), fold_of)
    else:
        network.load(model.weights)
        with seeded_torch(0):
            fitted = _stop_early(network, batch, fold_of.to(network.weights.device))
    model.weights[:] = np.nan_to_num(fitted, posinf=0, neginf=0)
    return model


def _measure(model: Model, encoded: Vector, outcomes: Outcomes) -> None:
    """What the census estimates, measured exactly on these patients."""
    layout = model.layout
    if layout.study.recipe.centre_share:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            centre = np.nanmean(encoded, axis=0, dtype=np.float64)
            spread = np.nan_to_num(np.nanstd(encoded.astype(np.float64), axis=0))
        for kind, place in layout.blocks.items():
            if layout.study.features[kind].scaling != "each":
                # Halfway to the kind's, so that a feature that barely varies isn't blown up.
                spread[place] = np.sqrt((spread[place] ** 2 + np.mean(spread[place] ** 2)) / 2)
            else:
                spread[place] = np.where(layout.measured_at < 0, layout.scale, spread)[place]
        model.centre[:] = np.where(np.isnan(centre), model.centre, centre)
        model.scale[:] = np.where(spread > 1e-6 * layout.spread, spread, model.scale)
    positives = outcomes.label.sum()
    model.log_odds[:] = np.log((positives + 1) / (outcomes.labelled.sum() - positives + 1))
    events = np.bincount(np.searchsorted(layout.edges, outcomes.days), outcomes.event, layout.bins)
    years = years_in_bins(outcomes.days, layout.edges).sum(axis=0)
    model.log_rates[:] = log_rates(events.astype(np.float64), years, 1.0)


def _ridge(network: Network, batch: Batch, given: torch.Tensor, fold_of: torch.Tensor) -> Vector:
    """Ridge regression about the `given` slopes, with the penalty that cross-validates best.

    The folds are fitted side by side with a last model that has all the patients.
    """
    layout, inputs = network.layout, batch.inputs
    (heads, width), models, kinds = given.shape, _FOLDS + 1, len(layout.blocks)
    held_out = (fold_of == torch.arange(models)[:, None]).float()
    room = torch.from_numpy(_room(layout))
    room /= max(float((inputs * room).square().sum(dim=1).mean().sqrt()), 1e-3)
    kind_of = torch.arange(kinds).repeat_interleave(torch.tensor([*layout.widths.values()]))

    def weights_of(free: torch.Tensor, freedom: float) -> tuple[torch.Tensor, torch.Tensor]:
        own, trust, bias = torch.split(free.view(models, heads, -1), [width, kinds, 1], dim=2)
        return own * freedom * room + given * (1 + _TRUST_DOUBT * trust[..., kind_of]), bias

    def losses(free: torch.Tensor, freedom: float) -> torch.Tensor:
        slopes, bias = weights_of(free, freedom)
        return network.outcome_losses((slopes @ inputs.T + bias).mT, batch)

    def objective(values: Floats, freedom: float) -> tuple[float, Floats]:
        free = torch.tensor(values, dtype=torch.float32, requires_grad=True)
        total = (losses(free, freedom) * (1 - held_out)).double().sum() + free.square().sum() / 2
        return total.item(), torch.autograd.grad(total, free)[0].double().numpy()

    values = np.zeros(models * heads * (width + kinds + 1))
    best = (np.inf, torch.from_numpy(values).float(), _FREEDOMS[0])
    for freedom in _FREEDOMS:
        options = {"maxiter": 40, "ftol": 1e-5, "maxcor": 5}
        values = minimize(objective, values, (freedom,), "L-BFGS-B", True, options=options).x  # type: ignore[call-overload]
        free = torch.from_numpy(values).float()
        loss = float((losses(free, freedom) * held_out).sum())
        if not loss < best[0]:
            break
        best = loss, free, freedom
    return torch.cat([each[-1].flatten() for each in weights_of(*best[1:])]).numpy()


def _room(layout: Layout) -> Vector:
    """Each weight's relative freedom. All features of the wide kinds get the same."""
    widths = np.array([*layout.widths.values()])
    wide, room = np.repeat(widths >= _WIDE, widths), np.ones(layout.width, np.float32)
    if wide.any():
        room[wide] = np.sqrt(np.mean(layout.gain[wide] ** 2)) / layout.gain[wide]
    return room


def _stop_early(network: Network, batch: Batch, fold_of: torch.Tensor) -> Vector:
    """The weights after the epoch with the least loss on one fold, which is not trained on."""
    recipe = replace(network.layout.study.recipe, strategy="fedavg", proximal=0.0)
    training, checked = batch[fold_of > 0], batch[fold_of == 0]
    # Small sites would otherwise take one step an epoch.
    recipe = replace(recipe, batch_size=min(recipe.batch_size, 64))
    most = min(_MOST_EPOCHS, 1 + _MOST_STEPS * recipe.batch_size // len(training))
    least, best, best_epoch = network.mean_loss(checked), network.weights.clone(), 0
    for epoch, _ in enumerate(islice(plain_epochs(network, training, recipe), most), 1):
        loss = network.mean_loss(checked)
        if loss is not None and (least is None or loss < least):
            least, best_epoch = loss, epoch
            best.copy_(network.weights)
        elif epoch - best_epoch >= _PATIENCE:
            break
    return best.cpu().numpy()
