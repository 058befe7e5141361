"""Time a VCF's way to gene features against cyvcf2 merely reading its genotypes.

    python benchmarks/variants.py

The files are synthetic. Every site lies in a study gene, so no record can be skipped. Each run
is a new process, and its time includes loading the gene models and names but not imports.
"""

import argparse
import multiprocessing
import os
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import cyvcf2
import numpy as np
from isal import igzip

from coordinator.contract.features import Features
from siteapp.intake.variants import read_variants
from siteapp.intake.variants.annotator import Ints, expand, gene_models
from siteapp.intake.variants.genome import CHROMOSOMES, LENGTHS, MAX_POSITION, POSITION_BITS

STUDY_GENES = 691
ALLELES = [("A", "G"), ("C", "T"), ("CA", "C"), ("G", "GTT"), ("T", "C,A")]
ALLELE_SHARES = [0.44, 0.44, 0.05, 0.04, 0.03]


def choose_study(random: np.random.Generator) -> tuple[Features, Ints]:
    """Some genes, and the loci that belong to them."""
    models = gene_models("GRCh38")
    genes = random.choice(len(models.genes), STUDY_GENES, replace=False)
    entries = np.flatnonzero(np.isin(models.entry_genes, genes))
    segments = np.unique(np.searchsorted(models.entry_offsets, entries, side="right") - 1)
    starts, stops = models.edges[segments], models.edges[segments + 1]
    features = Features(names=tuple(models.genes[genes].tolist()), build="GRCh38")
    return features, expand(starts, np.minimum(stops, starts + 300))[1]


def make_calls(random: np.random.Generator) -> np.ndarray:
    """For each of 0/0, 0/1, 1/1 and ./., a thousand cells as GATK writes them."""
    calls = np.empty((4, 1000), object)
    for number, depth in enumerate(random.integers(8, 80, 1000).tolist()):
        alt, quality = depth // 2, min(99, 3 * depth)
        low, high = random.integers(100, 1500, 2)
        calls[:, number] = [
            f"0/0:{depth},0:{depth}:{quality}:0,{quality},{high}",
            f"0/1:{depth - alt},{alt}:{depth}:99:{low},0,{high}",
            f"1/1:0,{depth}:{depth}:{quality}:{high},{quality},0",
            "./.:0,0:0:.:0,0,0",
        ]
    return calls


def write_vcf(path: Path, samples: list[str], loci: Ints, random: np.random.Generator) -> None:
    calls = make_calls(random)
    lengths = zip(CHROMOSOMES, LENGTHS["GRCh38"], strict=True)
    fields = {"GT": "1,Type=String", "AD": "R,Type=Integer", "PL": "G,Type=Integer"}
    fields |= dict.fromkeys(["DP", "GQ"], "1,Type=Integer")
    header = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID=chr{name},length={length}>" for name, length in lengths),
        *(f'##FORMAT=<ID={key},Number={rest},Description="">' for key, rest in fields.items()),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t" + "\t".join(samples),
    ]
    kinds = random.choice(len(ALLELES), len(loci), p=ALLELE_SHARES)
    frequencies = random.beta(0.3, 2, len(loci)) if len(samples) > 1 else np.full(len(loci), 0.7)
    with igzip.open(path, "wt", newline="\n") as file:
        print(*header, sep="\n", file=file)
        for locus, kind, frequency in zip(loci.tolist(), kinds, frequencies, strict=True):
            genotypes = random.binomial(2, frequency, len(samples))
            genotypes[random.random(len(samples)) < 0.02] = 3
            cells = "\t".join(calls[genotypes, random.integers(0, 1000, len(samples))].tolist())
            place = f"chr{CHROMOSOMES[locus >> POSITION_BITS]}\t{locus & MAX_POSITION}"
            alleles = "\t".join(ALLELES[kind])
            file.write(f"{place}\t.\t{alleles}\t50\tPASS\t.\tGT:AD:DP:GQ:PL\t{cells}\n")


def ours(paths: list[Path], features: Features) -> None:
    counts = read_variants(paths, "variants", features, lambda *_: None)
    assert np.nansum(counts.values) > 0


def peer(paths: list[Path], _: Features) -> None:
    for path in paths:
        for record in cyvcf2.VCF(str(path)):
            record.genotype.array()


def ours_on_one_thread(paths: list[Path], features: Features) -> None:
    os.cpu_count = lambda: 1
    ours(paths, features)


Job = Callable[[list[Path], Features], None]


def clocked(job: Job, paths: list[Path], features: Features) -> tuple[float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    job(paths, features)
    return time.perf_counter() - wall, time.process_time() - processor


def peak_mib(paths: list[Path], features: Features) -> float:
    tracemalloc.start()
    ours(paths, features)
    return tracemalloc.get_traced_memory()[1] / 2**20


def compare(title: str, jobs: list[Job], paths: list[Path], study: Features, repeats: int) -> None:
    """Run the jobs in turn, and print each one's best wall and processor time."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = [[pool.apply(clocked, (job, paths, study)) for job in jobs] for _ in range(repeats)]
        memory = pool.apply(peak_mib, (paths, study))
    best = np.min(runs, axis=0)
    print(f"{title}; our peak memory {memory:.0f} MiB")
    for job, (wall, processor), ratio in zip(jobs, best, best / best[0], strict=True):
        times = f"{wall:6.2f} s ({ratio[0]:.1f}x), processor {processor:6.2f} s ({ratio[1]:.1f}x)"
        print(f"  {job.__name__:20}{times}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--sites", type=int, default=40_000)
    parser.add_argument("--scales", type=int, nargs="*", default=[1, 10], help="multiply the sites")
    parser.add_argument("--files", type=int, default=100, help="single-sample files")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    random = np.random.default_rng(0)
    study, loci = choose_study(random)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "joint.vcf.gz")
        for sites in (options.sites * scale for scale in options.scales):
            chosen = np.sort(random.choice(loci, sites, replace=False))
            write_vcf(path, [f"S{n}" for n in range(options.samples)], chosen, random)
            title = f"{options.samples} samples x {sites:,} sites"
            compare(title, [ours, peer], [path], study, options.repeats)
        if options.files:
            chosen = np.sort(random.choice(loci, options.sites, replace=False))
            write_vcf(path, ["SAMPLE"], chosen, random)
            paths = [Path(folder, f"P{n}.vcf.gz") for n in range(options.files)]
            for copy in paths:
                shutil.copy(path, copy)
            title = f"{options.files} files of one sample x {options.sites:,} sites"
            compare(title, [ours, ours_on_one_thread, peer], paths, study, options.repeats)


if __name__ == "__main__":
    main()
