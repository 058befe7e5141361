"""One training step of full-size MOSAHit: its time and its process's peak memory.

python -m benchmarks.step [--batches 32 256] [--device cuda]

Opacus can't clip the ranking loss, so the comparison is without it; "groups" has it.
"""

import argparse
import multiprocessing
import statistics
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import torch
from msgspec.structs import replace

from benchmarks.full_size import full_size_study
from benchmarks.memory import peak_memory
from coordinator.contract.layout import Layout
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.trainer import Trainer
from siteapp.privacy.mechanism import Mechanism
from siteapp.privacy.randomness import Randomness

STEPS = 12


def cohortium(trainer, batch):
    def step():
        trainer._train_privately(batch, Mechanism(Randomness(), noise_multiplier=1.0), len(batch))

    return step


def plain(trainer, batch):
    network = trainer._network
    optimiser = torch.optim.Adam(network.parameters(), 2e-4, fused=True)

    def step():
        optimiser.zero_grad()
        network.loss(batch).backward()
        optimiser.step()

    return step


class _EachPatientsLoss(torch.nn.Module):
    reduction = "sum"

    def forward(self, outputs, bins):
        return torch.nn.functional.cross_entropy(outputs, bins, reduction=self.reduction)


def opacus_ghost(trainer, batch):
    """Its fastest mode, with its insecure noise and a fused Adam."""
    import opacus

    warnings.simplefilter("ignore")
    network = trainer._network
    patients = torch.utils.data.TensorDataset(batch.inputs)
    model, optimiser, criterion, _ = opacus.PrivacyEngine().make_private(
        module=network,
        optimizer=torch.optim.Adam(network.parameters(), 2e-4, fused=True),
        criterion=_EachPatientsLoss(),
        data_loader=torch.utils.data.DataLoader(patients, len(batch)),
        noise_multiplier=1.0,
        max_grad_norm=10.0,
        loss_reduction="sum",
        poisson_sampling=False,
        grad_sample_mode="ghost",
    )

    def step():
        optimiser.zero_grad()
        criterion(model(batch.inputs), batch.time_bin).backward()
        optimiser.step()

    return step


CONTENDERS = {"cohortium": cohortium, "groups": cohortium, "opacus": opacus_ghost, "plain": plain}


def measure(contender, patients, device):
    study = full_size_study().study
    if contender != "groups":
        network, recipe = replace(study.network, ranking_weight=0), replace(study.recipe, groups=0)
        study = replace(study, network=network, recipe=recipe)
    layout, cohort = Layout(study), synthetic_cohort(study, patients, 0)
    trainer = Trainer(layout, cohort, cohort.select(np.zeros(patients, bool)), torch.device(device))
    model = layout.initial_model(np.random.default_rng(0))
    trainer._network.load(model.weights)
    step = CONTENDERS[contender](trainer, trainer._training.batch(model))
    del model, cohort
    if contender in ("opacus", "plain"):
        del trainer._optimiser, trainer._step_gradient
    seconds = []
    with peak_memory(None) as memory:
        for _ in range(STEPS):
            started = time.perf_counter()
            step()
            if device != "cpu":
                torch.cuda.synchronize()
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[2:]), memory.peak


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, nargs="+", default=[32, 256])
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for size in arguments.batches:
            for name in CONTENDERS:
                median, peak = pool.submit(measure, name, size, arguments.device).result()
                print(f"Batch {size}, {name}: {median * 1e3:.0f} ms, {peak >> 20} MiB", flush=True)
