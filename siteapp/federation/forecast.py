"""A quick estimate of what each ε costs in accuracy, from synthetic patients only.

It rehearses a small stand-in for the study, at one site whose noise matches that of all the
study's sites together.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from coordinator.contract.features import Features
from coordinator.contract.recipe import Linear
from coordinator.contract.study import Study
from coordinator.contract.templates import StudyRequest, new_study
from siteapp.federation.experiment import Design, Setting, run_experiment, values_by_repeat
from siteapp.federation.generated import synthetic_cohort
from siteapp.learning.results import Estimate, Forecast
from siteapp.privacy.gaussian_dp import epsilon_for, mu_squared_for

_MOST_FEATURES, _MOST_PATIENTS, _TEST_PATIENTS = 48, 1500, 500
_ROUNDS, _DRAWS = 6, 10
# A modest signal, as in most real cohorts.
_STRENGTH = 1.0


def forecast(
    study: Study, patients: int, epsilons: Sequence[float], *, shared_noise: bool = False
) -> Forecast:
    """For a study whose sites all have this many patients, and choose the same ε."""
    sites, stand_in = study.participation.sites, _stand_in(study)
    everyone = max(patients, 1) * sites
    simulated = min(everyone, _MOST_PATIENTS)
    shares = max(1, sites - study.participation.colluders) if shared_noise else 1
    # Fewer patients with less noise have the same noise in their mean.
    gain = (everyone / simulated / _handicap(study, patients)) ** 2 * shares / sites
    settings = [Setting(epsilon=epsilon_for(mu_squared_for(each) * gain)) for each in epsilons]

    cohort = synthetic_cohort(stand_in, simulated + _TEST_PATIENTS, 0, strength=_STRENGTH)
    rows = np.arange(len(cohort))
    test = cohort.select(rows >= simulated)
    design = Design(stand_in, (cohort.select(rows < simulated),), test)
    alone = Design(stand_in, (cohort.select(rows < min(max(patients, 1), simulated)),), test)
    draws = run_experiment(design, settings, _DRAWS)
    expected = [values_by_repeat(draws[setting]).tolist() for setting in settings]
    caption = (
        f"A rough guide, from {sites} synthetic sites of {patients} patients with a modest "
        "signal. Read the gap to the figure without noise: your own level depends on your data."
    )
    if not isinstance(study.network, Linear):
        caption += " A small model stands in for this study's network, which will lose more."
    return Forecast(
        metric="C-index" if design.by_survival else "AUROC",
        epsilons=tuple(epsilons),
        expected=tuple(map(_estimate, expected)),
        without_noise=_without_noise(design),
        alone=_without_noise(alone),
        caption=caption,
    )


def _estimate(draws: list[float]) -> Estimate:
    # Noise has no direction, so a mean below chance is only the luck of these draws.
    mean = max(sum(draws) / len(draws), 0.5)
    return Estimate(mean, min(draws), max(*draws, mean))


def _without_noise(design: Design) -> float:
    return float(values_by_repeat(run_experiment(design, [Setting()], 2)[Setting()]).mean())


def _stand_in(study: Study) -> Study:
    count = min(sum(len(block.names) for block in study.features.values()), _MOST_FEATURES)
    names = tuple(f"gene {number}" for number in range(count))
    genes = Features(names, transform="log2", typical=5, spread=2, scaling="pooled")
    simple = new_study(StudyRequest(template="tabular-binary", name="forecast")).study
    return replace(
        simple,
        features={"expression": genes},
        outcome=study.outcome,
        validation_share=study.validation_share,
        recipe=replace(simple.recipe, strategy="fedavg", rounds=_ROUNDS, averaged_rounds=1),
    )


def _handicap(study: Study, patients: int) -> float:
    """How many times more noise, for each patient, than clipping patients one by one brings."""
    recipe = study.recipe
    if recipe.method == "whole-update":
        return 2 * max(patients, 1)
    batch = min(patients, recipe.batch_size if recipe.method == "minibatch" else math.inf)
    return 2 * max(1, batch / recipe.groups) if recipe.groups else 1
