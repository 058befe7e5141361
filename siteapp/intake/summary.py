"""Checks and plots of the cohort as a whole. They only inform: no row is changed."""

from collections.abc import Mapping

import numpy as np

from coordinator.contract.features import DAYS_PER_MONTH, DataRequest, Features, Kind
from siteapp.cohort import Cohort, Floats
from siteapp.intake.kinds import KIND_LABELS
from siteapp.intake.report import Histogram, Missingness
from siteapp.intake.review import Review, counted

FEW_PATIENTS = 20
FEW_OUTCOMES = 5
_BINS = 30
_PLOTTED_VALUES = 200_000
_PLOTTED_FEATURES = 24


def missingness(cohort: Cohort, request: DataRequest) -> list[Missingness]:
    return [
        Missingness(
            kind=kind,
            features=request.features[kind].columns(kind),
            missing=_count_unknown(values).tolist(),
        )
        for kind, values in cohort.features.items()
    ]


def outcome_counts(cohort: Cohort, request: DataRequest) -> dict[str, int]:
    counts: dict[str, np.ndarray] = {}
    if (binary := request.outcome.binary) and not np.isnan(cohort.label).all():
        yes, no = {
            "recist": (" or ".join(binary.positive), "Other response"),
            "column": (f"{binary.column}: yes", f"{binary.column}: no"),
            "progression": ("Progressed early", "Did not progress early"),
        }[binary.source]
        counts |= {yes: cohort.label == 1, no: cohort.label == 0}
    if (survival := request.outcome.survival) and not np.isnan(cohort.event).all():
        event = "Died" if survival.endpoint == "os" else "Progressed"
        counts |= {event: cohort.event == 1, "Censored": cohort.event == 0}
    return {name: int(where.sum()) for name, where in counts.items()}


def histograms(cohort: Cohort, request: DataRequest) -> list[Histogram]:
    plots = []
    for kind, values in cohort.features.items():
        features = request.features[kind]
        if kind == "clinical":
            named = list(zip(features.names, values.T, strict=True))[:_PLOTTED_FEATURES]
            plots += [
                _histogram(name, name, column)
                for name, column in named
                if name not in features.categories
            ]
            continue
        values = values[:, :: values.size // _PLOTTED_VALUES + 1]
        unit = cohort.units.get(kind, features.unit)
        axis = "value" if unit in ("as-given", "other") else unit.upper()
        if features.transform == "log2":
            values, axis = np.log2(np.maximum(values, 0) + 1), f"log2({axis} + 1)"
        plots.append(_histogram(KIND_LABELS[kind], axis, values))
    plots.append(_histogram("Follow-up", "months", cohort.time_days / DAYS_PER_MONTH))
    return [plot for plot in plots if plot]


def check_size(patients: int, counts: Mapping[str, int], file: str, review: Review) -> None:
    fix = "You can still join; add patients if you have more."
    if patients < FEW_PATIENTS:
        message = (
            f"With only {counted(patients, 'patient')}, the noise will hide most of the signal."
        )
        review.add("warning", "few-patients", file, message, fix)
    if rare := [f"{name} ({count})" for name, count in counts.items() if count < FEW_OUTCOMES]:
        review.add("warning", "few-events", file, "Few patients have these outcomes", fix, rare)


def check_outcomes(cohort: Cohort, request: DataRequest, file: str, review: Review) -> None:
    """A study with two outcomes can do without one, but that may not be what the officer meant."""
    for wanted, values, name in (
        (request.outcome.binary, cohort.label, "yes-or-no outcome"),
        (request.outcome.survival, cohort.event, "survival time and event"),
    ):
        if wanted and np.isnan(values).all():
            message = f"No patient has a {name}, so they count only for the study's other outcome."
            fix = "If the files hold it, choose its column in the app or in a mapping file."
            review.add("warning", "absent-outcome", file, message, fix)


def check_values(kind: Kind, features: Features, values: Floats, file: str, review: Review) -> None:
    names = np.array(features.columns(kind))
    absent = np.isnan(values).all(axis=1)
    if absent.any():
        message = f"The {kind} data is unknown for {counted(int(absent.sum()), 'patient')}."
        review.add("warning", "missing-kind", file, message, "Add it, if you have it.")
    gaps = _count_unknown(values) - absent.sum()
    if gaps.any():
        worst = np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]
        review.add(
            "warning" if gaps.max() > 0.2 * len(values) else "note",
            "missing-values",
            file,
            f"Some patients have no value for these {kind} features",
            "Fill them in if you can; the model does without them.",
            [f"{names[at]} ({gaps[at]:,})" for at in worst],
        )
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    # Most genes are expected to have no variant in anyone.
    if len(values) > 1 and kind not in ("variants", "mutations") and (lowest == highest).any():
        message = f"These {kind} features have one value for all patients"
        fix = "Check that the right column was exported."
        constant = names[lowest == highest].tolist()
        review.add("warning", "constant-feature", file, message, fix, constant)
    outside = [
        f"{name} ({lowest[at]:g} to {highest[at]:g}, not {limits[0]:g} to {limits[1]:g})"
        for at, name in enumerate(names.tolist() if features.ranges else ())
        if (limits := features.ranges.get(name.rpartition(":")[0] if kind == "timeline" else name))
        and (lowest[at] < limits[0] or highest[at] > limits[1])
    ]
    if outside:
        message = "Values lie outside the range that the study expects"
        review.add("warning", "out-of-range", file, message, "Check their units.", outside)


def _count_unknown(values: Floats) -> np.ndarray:
    return np.asarray(np.isnan(values).sum(axis=0, dtype=np.int32))


def _histogram(title: str, axis: str, values: Floats) -> Histogram | None:
    known = values[np.isfinite(values)]
    if not known.size:
        return None
    # A few outliers would squeeze all else into one bar, so they go into the end bars.
    low, high = np.quantile(np.clip(known, -1e12, 1e12), [0.001, 0.999], method="nearest")
    edges = np.linspace(low, max(high, low + 1e-9 * abs(low)) if high > low else low + 1, _BINS + 1)
    counts, _ = np.histogram(np.clip(known, low, high), edges)
    return Histogram(title=title, axis=axis, edges=edges.tolist(), counts=counts.tolist())
