"""A rehearsal's results as a table, a plot and a list of stable coefficients."""

from collections.abc import Sequence
from html import escape

import numpy as np
import pandas as pd
from msgspec import Struct

from coordinator.contract.layout import Layout
from coordinator.contract.study import Study
from siteapp.federation.experiment import Setting, Trial, values_by_repeat

METRIC_NAMES = {"auroc": "AUROC", "c_index": "C-index"}
_MOST_COEFFICIENTS = 25


class Row(Struct):
    label: str
    training: str
    # None without noise.
    epsilon: float | None
    strategy: str | None
    sites: int | None
    rho: float
    mean: float
    sd: float
    # The mean over each fold or left-out site.
    folds: list[float | None]


class Coefficient(Struct):
    """Over all repeats and folds: its quartiles, and how often it had its median's sign."""

    name: str
    lower_quartile: float
    median: float
    upper_quartile: float
    same_sign: float


def summarise(setting: Setting, trials: Sequence[Trial]) -> Row:
    values = values_by_repeat(trials)
    by_fold = pd.Series([t.value for t in trials], [t.fold for t in trials]).groupby(level=0).mean()
    epsilon = None if np.isinf(setting.epsilon) else setting.epsilon
    words = [
        setting.training,
        "no noise" if epsilon is None else f"ε {epsilon:g}",
        setting.strategy,
        setting.sites and f"{setting.sites} sites",
        setting.rho and f"ρ {setting.rho:g}",
    ]
    return Row(
        ", ".join(word for word in words if isinstance(word, str)),
        setting.training,
        epsilon,
        setting.strategy,
        setting.sites,
        setting.rho,
        float(values.mean()),
        float(values.std(ddof=int(len(values) > 1))),
        [None if np.isnan(mean) else float(mean) for mean in by_fold],
    )


def stability(study: Study, trials: Sequence[Trial]) -> list[Coefficient]:
    """The largest standardised coefficients of a linear model."""
    found = np.array([trial.effects for trial in trials if trial.effects is not None])
    if not len(found):
        return []
    inputs, quartiles = Layout(study).inputs, np.quantile(found, [0.25, 0.5, 0.75], axis=0)
    same_sign = (np.sign(found) == np.sign(quartiles[1])).mean(axis=0)
    return [
        Coefficient(inputs[at].name, *quartiles[:, at].tolist(), same_sign=float(same_sign[at]))  # type: ignore[misc]
        for at in np.argsort(-np.abs(quartiles[1]), kind="stable")[:_MOST_COEFFICIENTS]
    ]


def plot(rows: Sequence[Row], metric: str) -> str:
    """An SVG with a line for each row: its mean, and one standard deviation either side."""
    low = np.floor(20 * min(0.5, *(row.mean - row.sd for row in rows))) / 20
    high = np.ceil(20 * max(0.55, *(row.mean + row.sd for row in rows))) / 20
    left, width, bottom = 20 + 7 * max(len(row.label) for row in rows), 420, 24 * len(rows) + 20

    def x(value: float) -> str:
        return f"{left + width * (value - low) / (high - low):.1f}"

    shapes = []
    for tick in np.arange(low, high + 0.01, 0.05):
        colour = "#555" if abs(tick - 0.5) < 0.01 else "#ddd"
        shapes.append(f'<path d="M{x(tick)} 8V{bottom}" stroke="{colour}"/>')
        shapes.append(f'<text x="{x(tick)}" y="{bottom + 16}">{tick:.2f}</text>')
    for number, row in enumerate(rows, 1):
        y, start, end = 24 * number, x(row.mean - row.sd), x(row.mean + row.sd)
        shapes.append(f'<text x="10" y="{y + 4}" text-anchor="start">{escape(row.label)}</text>')
        shapes.append(f'<path d="M{start} {y}H{end}" stroke="#1f5fa8" stroke-width="2"/>')
        shapes.append(f'<circle cx="{x(row.mean)}" cy="{y}" r="4" fill="#1f5fa8"/>')
    title = f"{METRIC_NAMES[metric]}: mean and standard deviation. Chance is 0.50."
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + 30}" '
        f'height="{bottom + 48}" font-family="sans-serif" font-size="12" text-anchor="middle">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(shapes)}'
        f'<text x="{left + width / 2}" y="{bottom + 38}">{title}</text></svg>\n'
    )
