"""The plain-text card that goes with an exported model."""

from coordinator.contract.description import describe_inputs, describe_outcome, describe_recipe
from coordinator.contract.model_file import NO_EPSILON, ModelFile
from coordinator.contract.pooled import pooled_metrics, pooled_survival, pooled_threshold


def model_card(model_file: ModelFile) -> str:
    study, record = model_file.study_file.study, model_file.record
    noise = (
        f"Noise was shared: each ε holds if at most {study.participation.colluders} of the sites "
        "collude with the coordinator. Each site's own ledger has the ε that assumes nothing."
        if record.shared_noise
        else "Each site added its own full noise, so its ε assumes nothing of the others."
    )
    results = _pooled_results(model_file)
    sections = {
        study.title: [
            f"Study: {study.name} ({study.template})",
            f"SHA-256: {model_file.study_file.digest}",
            f"Lead: {study.lead}",
            study.purpose.strip(),
            "For research use only.",
        ],
        "Data": [*describe_inputs(study), describe_outcome(study)],
        "Training": [
            describe_recipe(study),
            f"Rounds trained: {record.rounds} of {study.recipe.rounds}"
            + ("" if record.finished else "; the study did not finish"),
        ],
        f"Privacy, at δ = {record.delta:g}": [
            *[NO_EPSILON, "Before it was tuned:"] * model_file.tuned,
            *(f"{each.site}: ε at most {each.epsilon:g}" for each in record.sites),
            noise,
        ],
        "Pooled results on held-out patients": [
            *results,
            "These come from noisy histograms, and are rough for a few hundred patients or fewer."
            if results
            else "None: no patients were held out, or too few showed through the noise.",
        ],
    }
    return "\n".join(
        "\n".join([title, "-" * len(title), *lines, ""]) for title, lines in sections.items()
    )


def _pooled_results(model_file: ModelFile) -> list[str]:
    study, histogram = model_file.study_file.study, model_file.record.histogram
    lines = [f"{name}: {value:.3f}" for name, value in pooled_metrics(study, histogram).items()]
    threshold = pooled_threshold(study, histogram, float(model_file.model.log_odds[0]))
    if threshold is not None:
        lines.append(
            f"Sensitivity and specificity are at Youden's threshold, {threshold:.2f}. It was "
            "chosen on the same histogram, which flatters them."
        )
    for group, curve in pooled_survival(study, histogram).items():
        points = ", ".join(f"{share:.0%} at day {day:g}" for day, share in curve.items())
        lines.append(f"{group}, free of the event: {points}")
    return lines
