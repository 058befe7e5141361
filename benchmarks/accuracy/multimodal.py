"""Mutations, timelines and radiomics."""

import gzip
import math

from msgspec.structs import replace

from benchmarks.accuracy.common import budget_name, changed, heading, load, measure, row, study_of
from coordinator.contract.feature_list import FeatureList
from coordinator.contract.features import Outcome
from siteapp.federation.experiment import Design, Setting
from siteapp.federation.generated import synthetic_cohort

TEMPLATE = "multimodal-gnn"
CLINICAL = FeatureList(
    ["age", "sex", "STAGE_AT_DIAGNOSIS", "PRIMARY_TUMOR_LOCATION"],
    categories={
        "sex": ["F", "M"],
        "STAGE_AT_DIAGNOSIS": ["I", "II", "III", "IV"],
        "PRIMARY_TUMOR_LOCATION": ["Left", "Right"],
    },
)
LABS = ("bili", "albumin", "protime", "ast", "platelet", "alk.phos", "ascites", "edema")


def run_colorectal(data):
    """The template's 16 driver genes with age, sex, stage and side, dealt into six sites."""
    drivers = study_of(TEMPLATE).features["mutations"].names
    features = {"mutations": drivers, "clinical": CLINICAL}
    study, published = (study_of(TEMPLATE, features, recipe=r) for r in ("default", "published"))
    cohorts = (load(study, data / "multimodal" / "msk_mcrc"),)
    design, epsilons = Design(study, cohorts, folds=5), (1, 3, 8, math.inf)
    heading("C-index, 5 folds", *map(budget_name, epsilons))
    whole = Design(replace(study, validation_share=0.0), cohorts, folds=5)
    for held_out, each_design in [("Default", design), ("Nobody held out", whole)]:
        for noise, shared in [("", False), (", shared noise", True)]:
            settings = [Setting(epsilon=each, sites=6, shared_noise=shared) for each in epsilons]
            row(held_out + noise, *measure(each_design, settings, 10).mean(axis=1))
    references = measure(design, [Setting("pooled"), Setting("local", sites=6)], 3)
    print("\nPooled, no noise: {:.3f}. One site alone: {:.3f}".format(*references.mean(axis=1)))
    settings = [Setting(epsilon=1, sites=6), Setting(sites=6)]
    network = measure(Design(published, cohorts, folds=5), settings, 1)
    print("Published, ε 1: {:.3f}. Without noise: {:.3f}".format(*network.mean(axis=1)))


def run_network(data):
    with gzip.open(data / "multimodal" / "worc_radiomics" / "radiomics.tsv.gz", "rt") as lines:
        radiomics = [line.partition("\t")[0] for line in lines][1:]
    real = {
        "ffcd_trial": {"timeline": ["tumor.size"]},
        "pbc_labs": {"timeline": LABS},
        "worc_radiomics": {"radiomics": radiomics},
    }
    columns = ("Network, no noise", "Network, ε 1", "Default, no noise", "Default, ε 3")
    heading("Three sites, 5 folds", *columns)
    for name, features in real.items():
        values = []
        for recipe, epsilon, repeats in (("published", 1, 1), ("default", 3, 4)):
            study = study_of(TEMPLATE, features, recipe=recipe)
            if "timeline" in features:
                study = replace(study, outcome=Outcome(survival=study.outcome.survival))
            design = Design(study, (load(study, data / "multimodal" / name),), folds=5)
            settings = [Setting(sites=3), Setting(epsilon=epsilon, sites=3)]
            values += list(measure(design, settings, repeats).mean(axis=1))
        row(name, *values)

    counts = {"mutations": 18, "radiomics": 30, "timeline": 3}
    features = {kind: [f"{kind} {at}" for at in range(n)] for kind, n in counts.items()}
    network = study_of(TEMPLATE, features, recipe="published")
    studies = [network, changed(network, "network", neighbours=0), study_of(TEMPLATE, features)]
    heading("Signal planted in", "Network", "Network, no graph", "Default")
    for planted in ([kind] for kind in (*counts, "none")):
        *sites, test = (
            synthetic_cohort(network, patients, site, planted=planted)
            for site, patients in enumerate([200, 200, 200, 1000], 11)
        )
        row(
            *planted,
            *(measure(Design(s, tuple(sites), test), [Setting()], 1).item() for s in studies),
        )
