"""A site's computations on its patients. All that it returns to the gate is clipped and noised."""

import math
from threading import Event

import numpy as np
import torch

from coordinator.contract import census
from coordinator.contract.errors import CancelledError
from coordinator.contract.layout import Layout, Model, Vector
from coordinator.contract.schedule import Phase
from coordinator.contract.upload import update_unit
from siteapp.cohort import Cohort
from siteapp.learning.batch import Batch, outcomes_of
from siteapp.learning.gradient import PrivateGradient
from siteapp.learning.networks import build_network
from siteapp.learning.optimiser import Optimiser
from siteapp.learning.plain import plain_epochs
from siteapp.learning.prediction import score_batch
from siteapp.learning.preprocessing import encode
from siteapp.learning.tallies import census_sum, histograms
from siteapp.privacy.clipping import clipping_factors
from siteapp.privacy.mechanism import Mechanism


class _Patients:
    def __init__(self, cohort: Cohort, layout: Layout, device: torch.device) -> None:
        self.encoded, self.outcomes = encode(cohort, layout), outcomes_of(cohort)
        self._device = device
        self._prepared: tuple[Vector, Batch] | None = None

    def batch(self, model: Model) -> Batch:
        """Kept on the device for as long as the model's preprocessing stays the same."""
        if self._prepared is None or not np.array_equal(self._prepared[0], model.record):
            batch = Batch.of(self.encoded, self.outcomes, model, self._device)
            self._prepared = model.record.copy(), batch
        return self._prepared[1]


class Trainer:
    def __init__(
        self,
        layout: Layout,
        training: Cohort,
        held_out: Cohort,
        device: torch.device,
        stop: Event | None = None,
    ) -> None:
        self._stop = stop or Event()
        self._layout = layout
        self._recipe = layout.study.recipe
        self._training = _Patients(training, layout, device)
        self._held_out = _Patients(held_out, layout, device)
        self._network = build_network(layout, device)
        if self._recipe.method == "minibatch":
            self._optimiser = Optimiser(self._network.weights, self._recipe)
            self._step_gradient = torch.empty_like(self._network.weights)
        if self._recipe.method != "whole-update":
            self._gradient = PrivateGradient(self._network)

    def count(self, mechanism: Mechanism) -> float:
        total = np.array([len(self._training.encoded)], np.float32)
        mechanism.add_noise(total, sensitivity=1)
        return float(total[0])

    def contribute(
        self, phase: Phase, model: Model, mechanism: Mechanism, patients: float
    ) -> Vector:
        """A noisy sum over patients, in the units that the coordinator expects of the phase."""
        if phase == "census":
            return self._census(mechanism)
        self._network.load(model.weights)
        if phase == "evaluate":
            return self._histograms(model, mechanism)
        recipe, batch = self._recipe, self._training.batch(model)
        if recipe.method == "full-batch":
            total = torch.empty_like(self._network.weights)
            self._gradient.compute(batch, mechanism, 1 / recipe.clip, total)
            return total.cpu().numpy()
        if recipe.method == "minibatch":
            self._train_privately(batch, mechanism, patients)
            change = self._change_from(model)
        else:
            change = self._clipped_update(batch, model, mechanism)
        change *= np.float32(patients / update_unit(recipe))
        return change

    def local_losses(self, model: Model) -> tuple[float | None, float | None]:
        """Mean training and validation loss. They are exact, so they never leave the site."""
        self._network.load(model.weights)
        training, held_out = self._training.batch(model), self._held_out.batch(model)
        return self._network.mean_loss(training), self._network.mean_loss(held_out)

    def _census(self, mechanism: Mechanism) -> Vector:
        if not mechanism.uses:
            return np.zeros(self._layout.census.size, np.float32)
        total = census_sum(self._layout, self._training.encoded, self._training.outcomes)
        mechanism.add_noise(total, sensitivity=census.SENSITIVITY)
        return total

    def _histograms(self, model: Model, mechanism: Mechanism) -> Vector:
        scores = score_batch(self._network, model, self._held_out.batch(model))
        counted = histograms(self._layout, scores, self._held_out.outcomes)
        total = np.concatenate(counted)
        mechanism.add_noise(total, sensitivity=math.sqrt(len(counted)))
        return total

    def _train_privately(self, batch: Batch, mechanism: Mechanism, patients: float) -> None:
        """DP-SGD from the round's model. The optimiser sees noisy gradients only."""
        recipe, weights = self._recipe, self._network.weights
        start = weights.clone() if recipe.proximal else weights
        if not recipe.keep_optimiser:
            self._optimiser.forget()
        gradient = self._step_gradient
        for _ in range(mechanism.uses):
            self._check_stop()
            rows = torch.from_numpy(mechanism.sample(len(batch))).to(weights.device)
            self._gradient.compute(batch[rows], mechanism, mechanism.one_in / patients, gradient)
            if recipe.proximal:
                gradient.add_(weights - start, alpha=recipe.proximal)
            self._optimiser.step(gradient)

    def _clipped_update(self, batch: Batch, model: Model, mechanism: Mechanism) -> Vector:
        """The whole site is one group, so a patient can turn its update right round."""
        recipe = self._recipe
        epochs = plain_epochs(self._network, batch, recipe)
        for _ in range(recipe.local_epochs):
            self._check_stop()
            next(epochs)
        change = self._change_from(model)
        length = torch.linalg.vector_norm(torch.from_numpy(change), dtype=torch.float64)
        change *= np.float32(clipping_factors(length, recipe.clip))
        mechanism.add_noise(change, sensitivity=2 * recipe.clip)
        return change

    def _change_from(self, model: Model) -> Vector:
        with np.errstate(all="ignore"):
            change: Vector = self._network.weights.cpu().numpy() - model.weights
        torch.from_numpy(change).nan_to_num_(0, 0, 0)
        return change

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise CancelledError
