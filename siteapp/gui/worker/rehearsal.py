"""The task that estimates what ε costs in accuracy. Importing it loads torch."""

from coordinator.contract.study import Study
from siteapp.federation.forecast import forecast
from siteapp.federation.records import Budget
from siteapp.gui.worker.loop import Work
from siteapp.learning.results import Forecast


def estimate(work: Work, study: Study, patients: int, budget: Budget) -> Forecast | None:
    """None if the officer had moved on before its turn came."""
    if work.stop.is_set():
        return None
    return forecast(study, patients, [budget.epsilon], shared_noise=budget.shared_noise)
