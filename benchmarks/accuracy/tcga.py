"""Survival in eight cancers of The Cancer Genome Atlas, by the time-dependent C-index."""

import math

import numpy as np

from benchmarks.accuracy.common import changed, heading, interval, load, measure, row, study_of
from coordinator.contract.feature_list import read_feature_list
from coordinator.contract.layout import Layout
from coordinator.contract.recipe import FUSIONS
from siteapp.federation.experiment import Design, Setting, joined, judge, splits
from siteapp.federation.rehearsal import rehearse
from siteapp.learning.device import Processor
from siteapp.learning.tuning import train_alone

# The other three cancers were the targets while the default recipe was chosen.
TARGETS = ("BLCA", "BRCA", "COADREAD", "HNSC", "KIRC", "LIHC", "LUAD", "LUSC")
SPLITS, NETWORK_SPLITS = 20, 1


def cancers(data, recipe):
    lists = {"expression": "genes.txt", "mirna": "mirnas.txt"}
    features = {kind: read_feature_list(data / "tcga" / name) for kind, name in lists.items()}
    study = study_of("multiomics-survival", features, recipe=recipe)
    folders = sorted(each for each in (data / "tcga").iterdir() if each.is_dir())
    return study, {folder.name: load(study, folder) for folder in folders}


def in_sites(cohorts, sites):
    """In alphabetical order, as the paper has them."""
    runs = np.array_split(range(len(cohorts)), sites)
    return [joined([cohorts[at] for at in run]) for run in runs]


def run_default(data):
    """The target is one site, and the other ten cancers make three more."""
    study, cohorts = cancers(data, "default")
    settings = {
        "Target alone": Setting("local"),
        "Federated, ε 3": Setting(epsilon=3),
        "Federated, no noise": Setting(),
        "Federated, ε 3, then tuned": Setting("tuned", 3),
    }
    values = []
    for target in TARGETS:
        sources = in_sites([each for name, each in cohorts.items() if name != target], 3)
        design = Design(study, (cohorts[target], *sources), target=0)
        values.append(measure(design, list(settings.values()), SPLITS))
    by_setting = np.swapaxes(values, 0, 1)
    heading(f"{SPLITS} splits", *TARGETS, "Mean")
    for name, each in zip(settings, by_setting, strict=True):
        row(name, *each.mean(axis=1), each.mean())
    gain = by_setting[-1] - by_setting[0]
    print(f"\nTuned less alone, paired, over cancers: {interval(gain.mean(axis=1), '+')}")
    print(f"The same, over splits: {interval(gain.mean(axis=0), '+')}")


def run_network(data):
    """One federation of four sites serves all eight targets, which saves seven runs in eight."""
    study, cohorts = cancers(data, "published")
    device = Processor().device
    held_out = [
        {name: next(splits(Design(study, (cohorts[name],)), repeat)) for name in TARGETS}
        for repeat in range(NETWORK_SPLITS)
    ]

    def federated(study, epsilon=math.inf, rho=0.05):
        values = []
        for repeat, split in enumerate(held_out):
            training = [split[n][0][0] if n in split else each for n, each in cohorts.items()]
            sites = in_sites(training, 4)
            model = rehearse(study, sites, epsilon, seed=str(repeat), device=device, rho=rho)
            values += [judge(model, test, by_survival=True)[0] for _, test in split.values()]
        return np.mean(values)

    def alone(study):
        pairs = [pair for split in held_out for pair in split.values()]
        models = (train_alone(Layout(study), training, device) for [training], _ in pairs)
        judged = zip(models, pairs, strict=True)
        return np.mean([judge(model, test, by_survival=True)[0] for model, (_, test) in judged])

    heading(f"Fusion, {NETWORK_SPLITS} split", "Target alone", "Federated, ρ 0.05")
    for fusion in FUSIONS:
        fused = changed(study, "network", fusion=fusion)
        row(fusion, alone(fused), federated(fused))
    heading("Noise", "Federated, attention")
    row("ε 3", federated(study, epsilon=3, rho=0))
    for rho in (0, 0.5, 1):
        row(f"ρ {rho:g}", federated(study, rho=rho))
