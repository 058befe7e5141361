"""Studies as `study new` writes them, and results as Markdown."""

import math

import numpy as np
from msgspec.structs import replace
from scipy import stats

from coordinator.contract.feature_list import FeatureList
from coordinator.contract.templates import StudyRequest, new_study
from siteapp.federation.experiment import run_experiment, values_by_repeat
from siteapp.intake.load import load_cohort


def study_of(template, features=None, **request):
    lists = {
        kind: each if isinstance(each, FeatureList) else FeatureList(list(each))
        for kind, each in (features or {}).items()
    }
    return new_study(StudyRequest(template=template, name="bench", features=lists, **request)).study


def changed(study, part, **settings):
    return replace(study, **{part: replace(getattr(study, part), **settings)})


def load(study, *paths):
    cohort, report = load_cohort(study, paths)
    if cohort is None:
        raise SystemExit([each.message for each in report.findings if each.level == "error"])
    return cohort


def measure(design, settings, repeats):
    """[settings, repeats]"""
    results = run_experiment(design, settings, repeats)
    return np.array([values_by_repeat(results[setting]) for setting in settings])


def interval(values, sign=""):
    """The mean, with Student's 95% interval."""
    mean = np.mean(values)
    reach = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{mean:{sign}.3f} ({mean - reach:{sign}.3f} to {mean + reach:{sign}.3f})"


def budget_name(epsilon):
    return "no noise" if epsilon == math.inf else f"ε {epsilon:g}"


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells):
    texts = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("|", " | ".join(texts), "|", flush=True)
