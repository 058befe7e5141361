"""python -m benchmarks.accuracy PART DATA, where DATA is the folder of public cohorts."""

import time
from pathlib import Path

import click
import torch

from benchmarks.accuracy import exomes, icb, multimodal, tcga

PARTS = {
    "icb": icb.run,
    "tcga": tcga.run_default,
    "mosahit": tcga.run_network,
    "colorectal": multimodal.run_colorectal,
    "gnn": multimodal.run_network,
    "exomes": exomes.run,
}


@click.command()
@click.argument("part", type=click.Choice(list(PARTS)))
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(part, data):
    torch.set_num_threads(1)
    start = time.perf_counter()
    PARTS[part](data)
    print(f"\n{(time.perf_counter() - start) / 60:.1f} minutes on one thread")


main()
