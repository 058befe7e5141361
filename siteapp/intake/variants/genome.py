"""Human chromosomes: their names, their lengths and one coordinate that runs over them all."""

import re

from coordinator.contract.features import Build
from siteapp.intake.vocabulary import FULL_WIDTH

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")
ELSEWHERE = len(CHROMOSOMES)
# A set of chromosomes is a bit for each.
ALL_CHROMOSOMES = (1 << ELSEWHERE) - 1
# A locus is `chromosome << POSITION_BITS | position`, with positions counted from 1.
POSITION_BITS = 28
MAX_POSITION = (1 << POSITION_BITS) - 1

# fmt: off
LENGTHS: dict[Build, tuple[int, ...]] = {
    "GRCh37": (
        249250621, 243199373, 198022430, 191154276, 180915260, 171115067, 159138663, 146364022,
        141213431, 135534747, 135006516, 133851895, 115169878, 107349540, 102531392, 90354753,
        81195210, 78077248, 59128983, 63025520, 48129895, 51304566, 155270560, 59373566,
    ),
    "GRCh38": (
        248956422, 242193529, 198295559, 190214555, 181538259, 170805979, 159345973, 145138636,
        138394717, 133797422, 135086622, 133275309, 114364328, 107043718, 101991189, 90338345,
        83257441, 80373285, 58617616, 64444167, 46709983, 50818468, 156040895, 57227415,
    ),
}
# fmt: on

# PLINK writes X, Y and their shared region as 23, 24 and XY.
_NAME = re.compile(r"(?:CHR)?0?(\d\d?|XY|X|Y)(?:\.0+)?|NC_00000?(\d\d?)(?:\.\d+)?")
_NUMBERS = {name: n for n, name in enumerate(CHROMOSOMES)} | {"23": 22, "24": 23, "XY": 22}


def chromosome_number(name: str) -> int:
    """The place in CHROMOSOMES of `1`, `chr1` or `NC_000001.11`; ELSEWHERE for other contigs."""
    match = _NAME.fullmatch(name.translate(FULL_WIDTH).strip().upper())
    return _NUMBERS.get(match[1] or match[2], ELSEWHERE) if match else ELSEWHERE


def describe_locus(locus: int) -> str:
    return f"{CHROMOSOMES[locus >> POSITION_BITS]}:{locus & MAX_POSITION}"
