"""A planted burden signal read from VCF files, and ancestry in the 1000 Genomes."""

import gzip
import math
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.accuracy.common import budget_name, changed, heading, load, measure, row, study_of
from siteapp.federation.experiment import Design, Setting
from siteapp.federation.synthetic import write_cohort
from siteapp.intake.export import write_table
from siteapp.intake.variants.annotator import gene_models
from siteapp.intake.variants.genome import POSITION_BITS, chromosome_number

STRATEGIES = ("fedavg", "fedavgm", "fedadam", "fedyogi", "fedadagrad")


def run(data):
    with tempfile.TemporaryDirectory() as scratch:
        planted(Path(scratch))
        ancestry(data / "vcf" / "1000genomes", Path(scratch))


def planted(scratch):
    study = study_of("exome-risk")
    for site, patients in ((11, 900), (12, 2000)):
        write_cohort(scratch / str(site), study, patients, site)
    design = Design(study, (load(study, scratch / "11"),), load(study, scratch / "12"))
    heading("AUROC, no noise", *STRATEGIES, "fedavgm, ε 3")
    for sites in (2, 5, 10, 30):
        settings = [Setting(strategy=strategy, sites=sites) for strategy in STRATEGIES]
        settings.append(Setting(epsilon=3, sites=sites))
        row(f"{sites} sites", *measure(design, settings, 3).mean(axis=1))
    print(f"\nPooled: {measure(design, [Setting('pooled')], 3).mean():.3f}")
    published = study_of("exome-risk", recipe="published")
    for decay, epochs, patients in ((1.0, 100, 150), (1.0, 10, 900), (0.01, 10, 900)):
        network = changed(published, "recipe", weight_decay=decay, local_epochs=epochs)
        sample = design.cohorts[0].select(np.arange(900) < patients)
        value = measure(Design(network, (sample,), design.test), [Setting(sites=2)], 1).item()
        print(f"Published, L2 weight {decay:g}, {epochs} epochs, {patients} people: {value:.3f}")


def ancestry(folder, scratch):
    files = sorted(folder.glob("*.vcf.gz"))
    loci = []
    for path in files:
        with gzip.open(path, "rt") as lines:
            places = (line.split("\t", 2)[:2] for line in lines if not line.startswith("#"))
            loci += [chromosome_number(name) << POSITION_BITS | int(at) for name, at in places]
    models = gene_models("GRCh37")
    sites = np.bincount(models.annotate(np.array(loci), np.array(loci)).gene)
    genes = models.genes[np.argsort(-sites, kind="stable")[:200]].tolist()
    panel = [line.split() for line in (folder / "populations.panel").read_text().splitlines()[1:]]
    labels = {"patient_id": [e[0] for e in panel], "label": [int(e[2] == "AFR") for e in panel]}
    write_table(scratch / "labels.csv", labels)
    study = study_of("exome-risk", {"variants": genes}, build="GRCh37")
    design = Design(study, (load(study, *files, scratch / "labels.csv"),), folds=5)
    epsilons = (1, 3, 8, math.inf)
    heading("AUROC, AFR against the rest, 5 folds", *map(budget_name, epsilons))
    settings = [Setting(epsilon=epsilon, sites=3) for epsilon in epsilons]
    row(f"{len(design.cohorts[0])} people at 3 sites", *measure(design, settings, 4).mean(axis=1))
