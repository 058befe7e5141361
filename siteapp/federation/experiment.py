"""Rehearsals over splits, repeats and grids of settings, each judged on patients it never saw."""

import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import torch
from msgspec import structs

from coordinator.contract.errors import CohortiumError
from coordinator.contract.layout import Layout, Model
from coordinator.contract.recipe import Linear, Strategy
from coordinator.contract.study import Study
from coordinator.contract.units import describe_units, differing_units, pooled_units
from siteapp.cohort import Cohort, Floats
from siteapp.federation.rehearsal import rehearse
from siteapp.learning import metrics
from siteapp.learning.batch import outcomes_of
from siteapp.learning.device import Processor
from siteapp.learning.evaluation import time_dependent_concordance
from siteapp.learning.influence import effects
from siteapp.learning.prediction import score
from siteapp.learning.preprocessing import transform
from siteapp.learning.tuning import train_alone, tune

# "tuned": federated, then tuned at the target. "pooled": the recipe on all patients in one
# place, without noise. "local": the target alone, or each site alone in turn.
Training = Literal["federated", "tuned", "pooled", "local"]
_DEFAULT_FOLDS = 5
_PROXIMAL = 0.1
# Enough for steady progress, and few enough that sending the cohorts with each costs little.
_TASKS_A_SETTING = 10


@dataclass(frozen=True)
class Setting:
    training: Training = "federated"
    epsilon: float = math.inf
    strategy: Strategy | None = None
    # Deal the patients of all but the target into this many sites.
    sites: int | None = None
    shared_noise: bool = False
    rho: float = 0.0


@dataclass(frozen=True)
class Design:
    """With no `test`, patients are held out of the target, or else of every site.

    That is a fifth of them for each repeat, or each of `folds` in turn, or each site in turn.
    """

    study: Study
    cohorts: tuple[Cohort, ...]
    test: Cohort | None = None
    target: int | None = None
    folds: int | None = None
    leave_site_out: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        units = [cohort.units for cohort in (*self.cohorts, self.test) if cohort]
        for own in units:
            if theirs := differing_units(own, pooled_units(units)):
                raise CohortiumError(
                    f"One folder gives {describe_units(differing_units(theirs, own))}, and another "
                    f"{describe_units(theirs)}. These can't be compared: give all in one unit."
                )

    @property
    def by_survival(self) -> bool:
        tested = [self.test] if self.test else self.cohorts
        return bool(self.study.outcome.survival) and any((c.event == 1).any() for c in tested)

    @property
    def metric(self) -> str:
        return "c_index" if self.by_survival else "auroc"


class Trial(NamedTuple):
    """One model on one set of test patients. `value` is NaN if they can't give one."""

    repeat: int
    fold: int
    value: float
    patient_ids: tuple[str, ...]
    scores: Floats
    # Linear models only.
    effects: Floats | None


def run_experiment(
    design: Design,
    settings: Sequence[Setting],
    repeats: int,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] = lambda done, of: None,
) -> dict[Setting, list[Trial]]:
    """The results don't depend on the executor. Every setting sees the same splits."""
    design = _transformed(design)
    batches = np.array_split(np.arange(repeats), min(repeats, _TASKS_A_SETTING))
    tasks = [(setting, batch.tolist()) for setting in dict.fromkeys(settings) for batch in batches]
    run = partial(_run_repeats, design)
    results: dict[Setting, list[Trial]] = {setting: [] for setting in settings}
    futures = [executor.submit(run, *task) for task in tasks] if executor else []
    finished = (f.result() for f in as_completed(futures)) if futures else (run(*t) for t in tasks)
    try:
        for done, (setting, trials) in enumerate(finished, 1):
            results[setting] += trials
            progress(done, len(tasks))
    finally:
        for future in futures:
            future.cancel()
    return {setting: sorted(trials, key=lambda t: t[:2]) for setting, trials in results.items()}


def values_by_repeat(trials: Sequence[Trial]) -> Floats:
    """Each repeat's mean over its folds."""
    usable = [trial for trial in trials if not math.isnan(trial.value)]
    if not usable:
        raise CohortiumError("The test patients all have the same outcome, or none has an event.")
    _, repeat_of = np.unique([trial.repeat for trial in usable], return_inverse=True)
    return np.bincount(repeat_of, [trial.value for trial in usable]) / np.bincount(repeat_of)


def joined(cohorts: Sequence[Cohort]) -> Cohort:
    return Cohort(
        tuple(each for cohort in cohorts for each in cohort.patient_ids),
        {kind: np.vstack([c.features[kind] for c in cohorts]) for kind in cohorts[0].features},
        *np.hstack([[cohort.label, cohort.time_days, cohort.event] for cohort in cohorts]),
    )


def _transformed(design: Design) -> Design:
    """The same experiment, with each patient's logs and ranks taken once and for all."""
    blocks = design.study.features

    def changed(cohort: Cohort) -> Cohort:
        features = {kind: transform(cohort.features[kind], each) for kind, each in blocks.items()}
        return replace(cohort, features=features)

    plain = {kind: structs.replace(block, transform="none") for kind, block in blocks.items()}
    return replace(
        design,
        study=structs.replace(design.study, features=plain),
        cohorts=tuple(map(changed, design.cohorts)),
        test=design.test and changed(design.test),
    )


def _run_repeats(
    design: Design, setting: Setting, repeats: list[int]
) -> tuple[Setting, list[Trial]]:
    trials, processor = [], Processor()
    for repeat in repeats:
        for fold, (cohorts, test) in enumerate(splits(design, repeat)):
            seed = f"{design.seed}/{repeat}/{fold}"
            for model in processor.run(partial(_train, design, setting, cohorts, seed)):
                value, scores = judge(model, test, by_survival=design.by_survival)
                linear = isinstance(design.study.network, Linear) and len(test)
                slopes = effects(model, test) if linear else None
                trials.append(Trial(repeat, fold, value, test.patient_ids, scores, slopes))
    return setting, trials


def splits(design: Design, repeat: int) -> Iterator[tuple[list[Cohort], Cohort]]:
    """For each fold: the sites' patients, and the test patients."""
    cohorts = list(design.cohorts)
    if design.test is not None:
        yield cohorts, design.test
    elif design.leave_site_out:
        for at, left_out in enumerate(cohorts):
            yield cohorts[:at] + cohorts[at + 1 :], left_out
    else:
        folds = [
            _dealt(cohort, design.folds or _DEFAULT_FOLDS, f"{design.seed}/{repeat}/{at}")
            if design.target in (None, at)
            else np.full(len(cohort), -1)
            for at, cohort in enumerate(cohorts)
        ]
        pairs = list(zip(cohorts, folds, strict=True))
        for fold in range(design.folds or 1):
            test = joined([cohort.select(fold_of == fold) for cohort, fold_of in pairs])
            yield [cohort.select(fold_of != fold) for cohort, fold_of in pairs], test


def _dealt(cohort: Cohort, hands: int, seed: str) -> np.ndarray:
    """A hand for each patient, at random but with the outcomes spread evenly."""
    shuffle = np.random.default_rng(list(hashlib.sha256(seed.encode()).digest()))
    outcomes = outcomes_of(cohort)
    return (
        np.lexsort((shuffle.random(len(cohort)), outcomes.label, outcomes.event)).argsort() % hands
    )


def _train(
    design: Design, setting: Setting, cohorts: list[Cohort], seed: str, device: torch.device
) -> list[Model]:
    study, target = design.study, design.target
    if setting.sites:
        kept = [] if target is None else [cohorts[target]]
        rest = joined([cohort for at, cohort in enumerate(cohorts) if at != target])
        site_of = _dealt(rest, setting.sites, f"{seed}/sites")
        cohorts = kept + [rest.select(site_of == site) for site in range(setting.sites)]
        target = 0 if kept else None
    if setting.training == "local":
        alone = cohorts if target is None else [cohorts[target]]
        return [train_alone(Layout(study), cohort, device) for cohort in alone]
    if setting.training == "pooled":
        cohorts, target = [joined(cohorts)], None
    if setting.strategy:
        proximal = (study.recipe.proximal or _PROXIMAL) * (setting.strategy == "fedprox")
        recipe = structs.replace(study.recipe, strategy=setting.strategy, proximal=proximal)
        study = structs.replace(study, recipe=recipe)
    model = rehearse(
        study,
        cohorts,
        setting.epsilon,
        seed=seed,
        device=device,
        shared_noise=setting.shared_noise,
        # Tuning would trust too much a model that had been fitted to the same patients.
        target=None if setting.training == "tuned" else target,
        rho=setting.rho,
    )
    if setting.training == "tuned":
        assert target is not None
        model = tune(model, cohorts[target], device)
    return [model]


def judge(model: Model, test: Cohort, *, by_survival: bool) -> tuple[float, Floats]:
    """The time-dependent C-index or else the AUROC, and the patients' scores."""
    scores, outcomes = score(model, test), outcomes_of(test)
    if by_survival:
        [value] = time_dependent_concordance(scores, outcomes, outcomes.followed[None] * 1.0)
        return float(value), scores.relative_risk
    [value] = metrics.auroc(outcomes.label, scores.probability, outcomes.labelled[None] * 1.0)
    return float(value), scores.probability
