"""The local validation split: a keyed hash of each id, so no patient affects another's side."""

import numpy as np

from siteapp.cohort import Cohort
from siteapp.privacy.ledger import keyed_hash


def split_cohort(cohort: Cohort, key: bytes, validation_share: float) -> tuple[Cohort, Cohort]:
    """The training patients, and the held-out ones."""
    draws = [int.from_bytes(keyed_hash(key, each)[:6]) / 2**48 for each in cohort.patient_ids]
    held_out = np.array(draws) < validation_share
    return cohort.select(~held_out), cohort.select(held_out)
