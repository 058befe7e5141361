"""The plain-text card that goes with an exported model."""

from coordinator.contract.description import describe_inputs, describe_outcome, describe_recipe
from coordinator.contract.model_file import ModelFile
from coordinator.contract.pooled import pooled_metrics


def model_card(model_file: ModelFile) -> str:
    study, record = model_file.study_file.study, model_file.record
    noise = (
        f"Noise was shared: each ε holds if at most {study.participation.colluders} of the sites "
        "collude with the coordinator. Each site's own ledger has the ε that assumes nothing."
        if record.shared_noise
        else "Each site added its own full noise, so its ε assumes nothing of the others."
    )
    metrics = pooled_metrics(study, record.histogram)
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
            *(f"{each.site}: ε at most {each.epsilon:g}" for each in record.sites),
            noise,
        ],
        "Pooled results on held-out patients": [
            *(f"{name}: {value:.3f}" for name, value in metrics.items()),
            "These come from noisy histograms, and are rough for a few hundred patients or fewer."
            if metrics
            else "None: no patients were held out, or too few showed through the noise.",
        ],
    }
    return "\n".join(
        "\n".join([title, "-" * len(title), *lines, ""]) for title, lines in sections.items()
    )
