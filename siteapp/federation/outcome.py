"""Tuning and judging a finished study's model at this site. None of it is sent or charged."""

from datetime import datetime
from functools import partial

import numpy as np
from msgspec.structs import replace

from coordinator.contract.errors import CohortiumError
from coordinator.contract.model_file import ModelFile, parse_model
from coordinator.contract.study import Study
from siteapp.cohort import Cohort
from siteapp.federation.site import Site
from siteapp.learning.device import Processor
from siteapp.learning.evaluation import FEWEST, evaluate
from siteapp.learning.prediction import require_units
from siteapp.learning.split import split_cohort


def split_patients(site: Site, study: Study, cohort: Cohort) -> tuple[Cohort, Cohort]:
    """The training patients and the held-out ones, without those who have withdrawn."""
    withdrawn = site.ledger.withdrawn_patients()
    staying = [each not in withdrawn for each in site.ledger.pseudonyms(cohort.patient_ids)]
    key = site.vault.key("split")
    return split_cohort(cohort.select(np.array(staying)), key, study.validation_share)


def conclude(
    site: Site,
    account_id: str,
    trained: ModelFile,
    patients: tuple[Cohort, Cohort],
    processor: Processor,
    *notes: str,
) -> None:
    """Keep the model's tuned copy and the results, and close the study."""
    training, held_out = patients
    results, tuned = processor.run(partial(evaluate, trained.model, training, held_out))
    results = replace(results, notes=(*notes, *results.notes))
    with site.store.transaction():
        site.archive(account_id).keep_results(results)
        if tuned is not None:
            kept = ModelFile(trained.study_file, tuned, trained.record, tuned=True)
            site.tuned.keep(account_id, kept.to_bytes(), training.patient_ids)
        site.close_study(account_id, "finished")


def tune_again(site: Site, account_id: str, cohort: Cohort) -> None:
    """From the federated model, on these patients. It replaces the tuned model and the results."""
    trained = parse_model(site.model(account_id, tuned=False), "The study's model")
    require_units(trained, cohort)
    study = trained.study_file.study
    patients = split_patients(site, study, cohort)
    if len(patients[0]) < FEWEST:
        raise CohortiumError(
            f"Tuning needs at least {FEWEST} patients, besides those held out or withdrawn."
        )
    note = (
        f"These figures come from files given on {datetime.now().astimezone():%Y-%m-%d}. If "
        "their patients took part in the study under other ids, the federated and the tuned "
        "model may have trained on some who are held out now."
    )
    conclude(site, account_id, trained, patients, Processor(site.settings().allow_gpu), note)
    site.ledger.log("model tuned again", {"study": study.name})
