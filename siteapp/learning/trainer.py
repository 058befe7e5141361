"""A site's computations on its patients. All that it returns to the gate is clipped and noised."""

import math
from dataclasses import dataclass
from threading import Event

import numpy as np
import torch
from torch import Tensor

from coordinator.contract.errors import CancelledError
from coordinator.contract.layout import SCORE_BINS, Layout, Model, Vector
from coordinator.contract.schedule import Phase
from coordinator.contract.upload import update_unit
from siteapp.cohort import Cohort
from siteapp.learning.networks import build_network, load_weights
from siteapp.learning.preprocessing import encode, standardise
from siteapp.privacy.clipping import GradientClipper, clipped_sum
from siteapp.privacy.mechanism import Mechanism

# Private models are timid, so the bins are narrowest around a score of one half.
_BIN_EDGES = torch.linspace(-1.2, 1.2, SCORE_BINS - 1).double().mul(2).sinh().div(2).sigmoid()


@dataclass
class _Patients:
    encoded: Vector
    labels: Tensor
    inputs: Tensor

    def __len__(self) -> int:
        return len(self.encoded)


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
        self._device = device
        self._training, self._held_out = self._prepare(training), self._prepare(held_out)
        self._network, self._weights = build_network(layout, device)
        self._clipper = GradientClipper(self._network)
        self._centre: Vector | None = None

    def count(self, mechanism: Mechanism) -> float:
        total = np.array([len(self._training)], np.float32)
        mechanism.add_noise(total, sensitivity=1)
        return float(total[0])

    def contribute(
        self, phase: Phase, model: Model, mechanism: Mechanism, patients: float
    ) -> Vector:
        """A noisy sum over patients, in the units that the coordinator expects of the phase."""
        if phase == "census":
            return self._census(mechanism)
        self._load(model)
        if phase == "evaluate":
            return self._histogram(mechanism)
        if self._recipe.method == "full-batch":
            gradient = self._noisy_gradient(self._training.inputs, self._training.labels, mechanism)
            return gradient / np.float32(self._recipe.clip)
        change = self._train_locally(mechanism, patients)
        return change * np.float32(patients / update_unit(self._recipe))

    def local_losses(self, model: Model) -> tuple[float | None, float | None]:
        """Mean training and validation loss. They are exact, so they never leave the site."""
        self._load(model)
        return self._mean_loss(self._training), self._mean_loss(self._held_out)

    def _prepare(self, cohort: Cohort) -> _Patients:
        labels = torch.tensor(cohort.label, dtype=torch.float32, device=self._device)
        return _Patients(encode(cohort, self._layout), labels, torch.empty(0))

    def _load(self, model: Model) -> None:
        load_weights(self._weights, model.weights)
        if self._centre is None or not np.array_equal(self._centre, model.centre):
            self._centre = model.centre.copy()
            for group in (self._training, self._held_out):
                inputs = standardise(group.encoded, self._centre, self._layout.scale)
                group.inputs = torch.from_numpy(inputs).to(self._device)

    def _census(self, mechanism: Mechanism) -> Vector:
        layout = self._layout
        if not mechanism.uses:
            return np.zeros(layout.width, np.float32)
        offsets = standardise(self._training.encoded, layout.typical, layout.spread)
        bound = math.sqrt(layout.width)
        total: Vector = clipped_sum(torch.from_numpy(offsets), bound).numpy()
        mechanism.add_noise(total, sensitivity=bound)
        return total

    def _noisy_gradient(self, inputs: Tensor, labels: Tensor, mechanism: Mechanism) -> Vector:
        network, clip = self._network.train(), self._recipe.clip
        # An empty batch still gets its noise.
        total = np.zeros(self._layout.weight_count, np.float32)
        if len(inputs):
            summed = self._clipper.clipped_sum(
                lambda: network.patient_losses(network(inputs), labels), clip
            )
            total = summed.cpu().numpy()
        mechanism.add_noise(total, sensitivity=clip)
        return total

    def _train_locally(self, mechanism: Mechanism, patients: float) -> Vector:
        """DP-SGD with Adam from the round's model; returns how far the weights moved."""
        recipe, weights, group = self._recipe, self._weights, self._training
        start = weights.clone()
        optimiser = torch.optim.Adam(
            [weights], recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        for _ in range(mechanism.uses):
            if self._stop.is_set():
                raise CancelledError
            rows = torch.from_numpy(mechanism.sample(len(group))).to(self._device)
            total = self._noisy_gradient(group.inputs[rows], group.labels[rows], mechanism)
            weights.grad = torch.from_numpy(total).to(self._device)
            weights.grad *= mechanism.one_in / patients
            if recipe.proximal:
                weights.grad.add_(weights - start, alpha=recipe.proximal)
            optimiser.step()
        return (weights - start).nan_to_num_(0, 0, 0).cpu().numpy()

    @torch.no_grad()
    def _histogram(self, mechanism: Mechanism) -> Vector:
        """Each held-out patient adds 1 to one bin, by outcome and score."""
        network, group = self._network.eval(), self._held_out
        scores = network.scores(network(group.inputs)).nan_to_num(0.5).cpu()
        bins = torch.bucketize(scores, _BIN_EDGES) + SCORE_BINS * (group.labels.cpu() == 1)
        total: Vector = bins.bincount(minlength=2 * SCORE_BINS).float().numpy()
        mechanism.add_noise(total, sensitivity=1)
        return total

    @torch.no_grad()
    def _mean_loss(self, group: _Patients) -> float | None:
        network = self._network.eval()
        loss = float(network.patient_losses(network(group.inputs), group.labels).mean())
        return loss if math.isfinite(loss) else None
