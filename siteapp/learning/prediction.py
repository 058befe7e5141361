"""Scores for patients, each from that patient's values and the model alone."""

from dataclasses import dataclass

import numpy as np
import torch

from coordinator.contract.errors import CohortiumError
from coordinator.contract.layout import Model
from coordinator.contract.life_table import years_in_bins
from coordinator.contract.model_file import NO_EPSILON, ModelFile
from coordinator.contract.units import describe_units, differing_units
from siteapp.cohort import Cohort, Floats
from siteapp.learning.batch import Batch, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.networks import Network, build_network
from siteapp.learning.networks.base import PATIENTS_AT_ONCE
from siteapp.learning.preprocessing import encode, standardise
from siteapp.learning.results import Predictions

# An outcome that was known this much more rarely than the other has taught the model little.
_LEAST_SHARE = 0.3
# In scales. Batch effects stay well below this, and other units don't.
_FOREIGN_DISTANCE = 2.5


@dataclass(frozen=True)
class Scores:
    """Always finite. Only the outcomes that the study has mean anything."""

    model: Model
    # Against a typical patient: of the yes-or-no outcome, and of the hazard up to each edge.
    log_odds_ratio: Floats
    log_hazard_ratios: Floats

    @property
    def probability(self) -> Floats:
        return _chance(self.log_odds_ratio + self.model.log_odds)

    @property
    def risk(self) -> Floats:
        return np.asarray(self.log_hazard_ratios.mean(axis=1))

    @property
    def survival(self) -> Floats:
        """The chance of being free of the event at each edge."""
        return np.exp(-np.exp(self.log_hazard_ratios + _typical_log_hazards(self.model)))

    @property
    def relative_risk(self) -> Floats:
        """The chance of having the event before a typical patient does."""
        return _chance(self.risk)


def score(model: Model, cohort: Cohort) -> Scores:
    network = build_network(model.layout, CPU)
    network.load(model.weights)
    batch = Batch.of(encode(cohort, model.layout), outcomes_of(cohort), model, CPU)
    return score_batch(network, model, batch)


@torch.no_grad()
def score_batch(network: Network, model: Model, batch: Batch) -> Scores:
    network.eval()
    outputs = torch.cat([network(some) for some in torch.split(batch.inputs, PATIENTS_AT_ONCE)])
    typical = torch.from_numpy(_typical_log_hazards(model)).to(outputs.device)
    ratios = outputs[:, 0].double(), network.log_hazard_ratios(outputs, batch, typical)
    return Scores(model, *(each.nan_to_num(0).clamp(-30, 30).cpu().numpy() for each in ratios))


def predict(model: Model, cohort: Cohort) -> Floats:
    """From 0 to 1; higher means that the event or response is likelier."""
    scores = score(model, cohort)
    return scores.relative_risk if learned_outcomes(model)[1] else scores.probability


def learned_outcomes(model: Model) -> tuple[bool, bool]:
    """Whether the model predicts the yes-or-no outcome, and whether survival."""
    outcome = model.layout.study.outcome
    if not (outcome.binary and outcome.survival):
        return bool(outcome.binary), bool(outcome.survival)
    labelled, followed = model.known >= min(_LEAST_SHARE * model.known.max(), model.known.max())
    return bool(labelled), bool(followed)


def require_units(model_file: ModelFile, cohort: Cohort) -> None:
    if trained := differing_units(cohort.units, model_file.record.units):
        raise CohortiumError(
            f"The model was trained on {describe_units(trained)}, and these files give "
            f"{describe_units(differing_units(trained, cohort.units))}. Give them in its unit."
        )


def predictions(model_file: ModelFile, cohort: Cohort) -> Predictions:
    require_units(model_file, cohort)
    model = model_file.model
    scores, (binary, survival) = score(model, cohort), learned_outcomes(model)
    meaning = "The predicted chance of the outcome."
    if survival:
        meaning = "The predicted chance of having the event before a typical patient does."
    return Predictions(
        patient_ids=cohort.patient_ids,
        scores=tuple((scores.relative_risk if survival else scores.probability).tolist()),
        score_meaning=meaning,
        probabilities=tuple(scores.probability.tolist()) if binary else (),
        days=tuple(model.layout.edges.tolist()) if survival else (),
        survival=tuple(map(tuple, scores.survival.tolist())) if survival else (),
        missing=tuple(np.isnan(encode(cohort, model.layout)).mean(axis=1).tolist()),
        notes=(*[NO_EPSILON] * model_file.tuned, *foreign_values(model, cohort)),
    )


def foreign_values(model: Model, cohort: Cohort) -> list[str]:
    """Warnings for the kinds whose values lie far from those that the model was trained on."""
    layout = model.layout
    if not len(cohort) or not layout.study.recipe.centre_share:
        return []
    offsets = standardise(encode(cohort, layout), model.centre, model.scale).mean(axis=0)
    return [
        f"These patients' {kind} values lie far from the study's pooled centre. Check that "
        "they are in the same units as the other sites'."
        for kind, place in layout.blocks.items()
        if np.sqrt(np.mean(offsets[place] ** 2)) > _FOREIGN_DISTANCE
    ]


def _chance(log_odds: Floats) -> Floats:
    return torch.from_numpy(log_odds).sigmoid().numpy()


def _typical_log_hazards(model: Model) -> Floats:
    edges = model.layout.edges
    return np.log(years_in_bins(edges, edges) @ np.exp(np.clip(model.log_rates, -20, 20)))
