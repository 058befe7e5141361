"""Checkpoint blockade: each of five cohorts is left out in turn."""

import dataclasses
import math

from msgspec.structs import replace

from benchmarks.accuracy.common import (
    budget_name,
    changed,
    heading,
    interval,
    load,
    measure,
    row,
    study_of,
)
from siteapp.federation.experiment import Design, Setting, run_experiment
from siteapp.federation.rehearsal_report import stability

EPSILONS = (0.5, 1, 2, 4, 8, math.inf)
DRAWS = {"default": 20, "published": 4}


def design_of(data, **request):
    study = study_of("icb-response", **request)
    cohorts = tuple(load(study, folder) for folder in sorted((data / "icb").iterdir()))
    return Design(study, cohorts, leave_site_out=True)


def flipped(design, draws):
    """Only the sites' labels are flipped; the cohort left out keeps its own."""
    folds = []
    for test in design.cohorts:
        others = (each for each in design.cohorts if each is not test)
        sites = tuple(dataclasses.replace(each, label=1 - each.label) for each in others)
        folds.append(measure(Design(design.study, sites, test), [Setting(epsilon=1)], draws)[0])
    return sum(folds) / len(folds)


def run(data):
    design = design_of(data)
    trusting = changed(replace(design.study, validation_share=0.0), "participation", colluders=0)
    shared = Setting(epsilon=0.5, shared_noise=True)
    heading("Default recipe, 200 draws", "Mean AUROC (95% interval over draws)")
    for name, changes, setting in [
        ("ε 1", {}, Setting(epsilon=1)),
        ("Shared ε 0.5, no colluders, nobody held out", {"study": trusting}, shared),
        ("Shared ε 0.5, as shipped", {}, shared),
    ]:
        row(name, interval(measure(dataclasses.replace(design, **changes), [setting], 200)[0]))
    row("ε 1, training labels flipped", interval(flipped(design, 200)))

    heading("Coefficient at ε 1", "Median", "Quartiles", "Same sign")
    [trials] = run_experiment(design, [Setting(epsilon=1)], DRAWS["default"]).values()
    for each in stability(design.study, trials)[:5]:
        quartiles = f"{each.lower_quartile:.3f} to {each.upper_quartile:.3f}"
        row(each.name, each.median, quartiles, f"{each.same_sign:.0%}")

    heading("Mean AUROC", *map(budget_name, EPSILONS))
    settings = [Setting(epsilon=epsilon) for epsilon in EPSILONS]
    for recipe, draws in DRAWS.items():
        for genes in (
            "combined",
            "ifn-gamma",
            "trafficking",
            *["extended"] * (recipe == "default"),
        ):
            design = design_of(data, recipe=recipe, feature_set=genes)
            row(f"{recipe}, {genes}", *measure(design, settings, draws).mean(axis=1))
