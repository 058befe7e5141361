"""Judging a finished model on the site's held-out patients, beside one trained there alone."""

import numpy as np
import torch

from coordinator.contract.layout import Model
from siteapp.cohort import Cohort, Floats
from siteapp.learning import charts, metrics
from siteapp.learning.batch import Outcomes, outcomes_of
from siteapp.learning.device import CPU
from siteapp.learning.influence import influences
from siteapp.learning.prediction import Scores, foreign_values, learned_outcomes, score
from siteapp.learning.results import Chart, Estimate, Metric, Results
from siteapp.learning.tuning import train_alone, tune

TIME_DEPENDENT = "Time-dependent C-index"
_DRAWS = 1000
# With fewer events, or fewer patients on either side, bootstrap intervals are far too narrow.
FEWEST = 5
_MEANINGS = {
    "C-index": "How often, of two patients, the one with the earlier event had the higher score.",
    TIME_DEPENDENT: "The same, by each patient's predicted risk at the time of that event.",
    "AUROC": "How often a patient with the outcome scores higher than one without.",
    "AUPRC": "Mean precision over all thresholds. Guessing gives the share with the outcome.",
    "Sensitivity": "The share of patients with the outcome who are called positive.",
    "Specificity": "The share of patients without the outcome who are called negative.",
    "Precision": "The share of positive calls that are right.",
    "F1": "The harmonic mean of precision and sensitivity.",
    "MCC": "The correlation between calls and outcomes.",
    "Brier score": "The mean squared error of the predicted chances.",
}
_CHANCE = {"C-index": 0.5, TIME_DEPENDENT: 0.5, "AUROC": 0.5, "MCC": 0.0}
_NAMES = {"federated": "Federated", "local": "This site alone", "tuned": "Tuned here"}


def evaluate(
    model: Model, training: Cohort, held_out: Cohort, device: torch.device = CPU
) -> tuple[Results, Model | None]:
    """The results, and the tuned model that they judge, if there were patients enough for one."""
    models = {"federated": model}
    if len(training) >= FEWEST:
        if len(held_out):
            models["local"] = train_alone(model.layout, training, device)
        models["tuned"] = tune(model, training, device)
    return _judge(models, training, held_out), models.get("tuned")


def _judge(models: dict[str, Model], training: Cohort, held_out: Cohort) -> Results:
    model = models["federated"]
    binary, survival = learned_outcomes(model)
    outcomes = outcomes_of(held_out)
    found: list[Metric] = []
    drawn: list[Chart] = []
    notes = foreign_values(model, training)
    enough = []
    if survival and outcomes.event.any():
        followed = held_out.select(outcomes.followed)
        _judge_survival(models, training, followed, found, drawn)
        enough.append(outcomes.event.sum() >= FEWEST and len(followed) >= 2 * FEWEST)
    sides = np.bincount(outcomes.label[outcomes.labelled].astype(int), minlength=2)
    if binary and sides.all():
        threshold = _judge_binary(
            models, training, held_out.select(outcomes.labelled), found, drawn
        )
        enough.append(sides.min() >= FEWEST)
        notes.append(
            f"A patient is called positive from a predicted chance of {threshold:.2f}: Youden's "
            "threshold on this site's training patients."
        )
    if "local" in models:
        notes.append("The site's own model and the tuned one have no ε, so keep them at the site.")
    better, verdict = _verdict(found[0] if found else None, len(held_out), all(enough[:1]))
    return Results(
        training_patients=len(training),
        held_out_patients=len(held_out),
        better_than_chance=better,
        verdict=verdict,
        comparison="" if better is None else _against_local(found[0]),
        tuned_comparison="" if better is None else _against_federated(found[0]),
        metrics=tuple(found),
        charts=tuple(drawn),
        features=influences(model, models.get("local"), training),
        notes=tuple(notes),
    )


def time_dependent_concordance(scores: Scores, outcomes: Outcomes, counts: Floats) -> Floats:
    edges = scores.model.layout.edges
    return metrics.concordance(
        outcomes.days, outcomes.event, scores.log_hazard_ratios, edges, counts
    )


def _judge_survival(
    models: dict[str, Model],
    training: Cohort,
    cohort: Cohort,
    found: list[Metric],
    drawn: list[Chart],
) -> None:
    outcomes, counts = outcomes_of(cohort), metrics.resamples(len(cohort), _DRAWS)
    scores = {role: score(model, cohort) for role, model in models.items()}
    values = {
        role: {
            "C-index": metrics.harrell(outcomes.days, outcomes.event, each.risk, counts),
            TIME_DEPENDENT: time_dependent_concordance(each, outcomes, counts),
        }
        for role, each in scores.items()
    }
    found += _metrics(values, {})
    usual = score(models["federated"], training).risk
    drawn.append(
        charts.survival_chart(outcomes.days, outcomes.event, scores["federated"].risk, usual)
    )


def _judge_binary(
    models: dict[str, Model],
    training: Cohort,
    cohort: Cohort,
    found: list[Metric],
    drawn: list[Chart],
) -> float:
    """Returns the federated model's threshold."""
    labels, counts = cohort.label, metrics.resamples(len(cohort), _DRAWS)
    training = training.select(outcomes_of(training).labelled)
    chances, thresholds, values = {}, {}, {}
    for role, model in models.items():
        chances[role] = score(model, cohort).probability
        thresholds[role] = metrics.youden_threshold(
            training.label, score(model, training).probability
        )
        calls = (chances[role] >= thresholds[role]).astype(float)
        values[role] = {
            "AUROC": metrics.auroc(labels, chances[role], counts),
            "AUPRC": metrics.auprc(labels, chances[role], counts),
            **metrics.call_metrics(labels, calls, counts),
            "Brier score": metrics.brier(labels, chances[role], counts),
        }
    tests = {}
    if "local" in models:
        tests["AUROC"] = metrics.delong_p_value(labels, chances["federated"], chances["local"])
    found += _metrics(values, tests)
    shown = {name: chances[role] for role, name in _NAMES.items() if role in chances}
    drawn += [charts.roc_chart(labels, shown), charts.calibration_chart(labels, shown)]
    return thresholds["federated"]


def _metrics(values: dict[str, dict[str, Floats]], tests: dict[str, float | None]) -> list[Metric]:
    """`values` holds, by model and metric, the observed value and then the resampled ones."""
    found = []
    for name, draws in values["federated"].items():
        if (federated := _estimate(draws)) is None:
            continue
        local, tuned = (
            values.get(role, {}).get(name, draws * np.nan) for role in ("local", "tuned")
        )
        found.append(
            Metric(
                name=name,
                meaning=_MEANINGS[name],
                higher_is_better=name != "Brier score",
                chance=_CHANCE.get(name),
                federated=federated,
                local=_estimate(local),
                difference=_estimate(draws - local),
                p_value=tests.get(name, _bootstrap_p_value(draws - local)),
                tuned=_estimate(tuned),
                tuning_gain=_estimate(tuned - draws),
            )
        )
    return found


def _estimate(draws: Floats) -> Estimate | None:
    if np.isnan(draws[0]):
        return None
    return Estimate(float(draws[0]), *np.nanquantile(draws, [0.025, 0.975]).tolist())


def _bootstrap_p_value(differences: Floats) -> float | None:
    if np.isnan(differences[0]):
        return None
    known = differences[~np.isnan(differences)]
    return float(min(1, 2 * (1 + min((known <= 0).sum(), (known >= 0).sum())) / (1 + len(known))))


def _verdict(main: Metric | None, patients: int, enough: bool) -> tuple[bool | None, str]:
    if main is None:
        return None, "Too few patients were held out here to judge the model."
    measured = f"{main.name} on this site's {patients} held-out patients"
    if not enough:
        return None, f"{measured}: {main.federated.value:.2f}. They are too few to judge the model."
    better = main.federated.low > 0.5
    if better:
        meaning = "The model is better than chance."
    elif main.federated.high < 0.5:
        meaning = "The model is worse than chance here. Check how the outcome is coded."
    else:
        meaning = "The model can't be told apart from chance."
    return better, f"{measured}: {main.federated}. {meaning}"


def _against_local(main: Metric) -> str:
    if main.difference is None or main.local is None:
        return ""
    own = f"a model trained at this site alone ({main.local.value:.2f})"
    return f"It {_relation(main.difference)} {own}."


def _against_federated(main: Metric) -> str:
    if main.tuning_gain is None:
        return ""
    return f"The tuned model {_relation(main.tuning_gain)} the federated one."


def _relation(difference: Estimate) -> str:
    if difference.low > 0:
        return "is better than"
    return "is worse than" if difference.high < 0 else "can't be told apart from"
