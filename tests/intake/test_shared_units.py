"""Values that stay in their own unit never meet values in another."""

from dataclasses import replace

import numpy as np
import pytest

from coordinator.contract.errors import CohortiumError, RefusedError
from coordinator.contract.layout import Layout
from coordinator.contract.messages import Member
from coordinator.contract.model_file import ModelFile
from coordinator.contract.templates import StudyRequest, new_study
from coordinator.rounds.run import Run
from siteapp.federation.experiment import Design
from siteapp.federation.generated import synthetic_cohort
from siteapp.federation.records import Budget
from siteapp.learning.prediction import predictions
from tests.support import PATIENCE, wait_until

TEMPLATE = "multiomics-survival"
STUDY = new_study(StudyRequest(template=TEMPLATE, name="trial"))
TPM, Z_SCORES = (
    replace(synthetic_cohort(STUDY.study, 20, 1), units={"expression": unit})
    for unit in ("tpm", "z-scores")
)


def test_a_rehearsal_refuses_them():
    with pytest.raises(CohortiumError, match="as TPM, and another expression as z-scores"):
        Design(STUDY.study, (TPM, TPM), Z_SCORES)


def test_a_model_scores_only_its_own_unit():
    run = Run(Layout(STUDY.study).initial_model(np.random.default_rng(0)))
    run.join(Member("North", 1.0, False, b"", b"", b"", TPM.units))
    trained = ModelFile(STUDY, run.model, run.state.record(STUDY.study))
    assert predictions(trained, TPM).scores
    with pytest.raises(CohortiumError, match="trained on expression as TPM"):
        predictions(trained, Z_SCORES)


def test_a_site_in_another_unit_is_turned_away_and_spends_nothing(federation):
    federation.open_study(template=TEMPLATE)

    def join(name, cohort):
        hospital = federation.enrol(name, patients=1)
        [offer] = hospital.site.offers(hospital.site.federations()[0])
        account = hospital.site.join(offer, cohort, Budget(epsilon=1.0))
        return hospital, hospital.attend(account)

    join("North", Z_SCORES)
    wait_until(lambda: federation.study()["sites"])
    south, attending = join("South", TPM)
    with pytest.raises(RefusedError, match="which give expression as z-scores"):
        attending.result(PATIENCE)
    assert south.json("ledger")["epsilon_spent"] == 0
