"""A study in plain words, derived from its settings so that it can't mislead."""

from coordinator.contract.features import Kind
from coordinator.contract.study import Study

_KINDS: dict[Kind, tuple[str, str]] = {
    "expression": ("Gene expression", "genes"),
    "mirna": ("miRNA expression", "miRNAs"),
    "methylation": ("Methylation", "features"),
    "variants": ("Variants from VCF files", "genes"),
    "mutations": ("Tumour mutations", "genes"),
    "radiomics": ("Radiomics", "features"),
    "timeline": ("Measurements over time", "measurements"),
    "clinical": ("Clinical values", "columns"),
}
_MOST_NAMES_SHOWN = 24
NEVER_LEAVES = (
    "Your files, patient ids and any one patient's values",
    "The exact number of patients",
    "The findings of the checks, your loss curves and your own results",
    "The site's private keys",
)


def describe_inputs(study: Study) -> list[str]:
    lines = []
    for kind, block in study.features.items():
        title, noun = _KINDS[kind]
        names = ", ".join(block.names[:_MOST_NAMES_SHOWN])
        more = ", …" if len(block.names) > _MOST_NAMES_SHOWN else ""
        detail = block.build or ("" if block.unit == "as-given" else block.unit.upper())
        detail += ", or another unit that all sites share" * block.allow_unconverted
        title += f" ({detail})" if detail else ""
        lines.append(f"{title}, {len(block.names):,} {noun}: {names}{more}")
    return lines


def describe_outcome(study: Study) -> str:
    parts = []
    if binary := study.outcome.binary:
        parts.append(
            {
                "recist": f"best response (RECIST), with {', '.join(binary.positive)} as benefit",
                "column": f"yes or no, from the clinical column “{binary.column}”",
                "progression": f"progression within {binary.horizon_days:g} days",
            }[binary.source]
        )
    if survival := study.outcome.survival:
        parts.append("overall survival" if survival.endpoint == "os" else "time to progression")
    timeline = study.features.get("timeline")
    start = f", counted from month {timeline.landmark_month}" if timeline and survival else ""
    return f"Outcome: {'; and '.join(parts)}{start}"


def describe_recipe(study: Study) -> str:
    recipe = study.recipe
    local = f"{recipe.local_steps or recipe.local_epochs} local "
    local += "step" if recipe.local_steps else "epoch"
    local += "s" * ((recipe.local_steps or recipe.local_epochs) > 1)
    each = (
        "one step over all patients"
        if recipe.method == "full-batch"
        else f"{local} in batches of about {recipe.batch_size}"
    )
    favoured = ""
    if recipe.target and recipe.target_weight > 1:
        favoured = f", with {recipe.target} counting {recipe.target_weight:g} times"
    return (
        f"A {study.network.title} model, trained for {recipe.rounds} rounds of {each}, "
        f"combined by {recipe.strategy}{favoured}"
    )


def what_leaves(study: Study) -> list[str]:
    sent = ["A noisy count of your patients"]
    if study.recipe.centre_share:
        scaled = any(block.scaling != "fixed" for block in study.features.values())
        sent.append("Noisy sums for each feature, to find a common centre" + " and scale" * scaled)
        if scaled or study.outcome.survival:
            sent.append("Noisy counts of your patients' outcomes, to find the typical risk")
    sent.append(f"{study.recipe.rounds} noisy updates to the model, each summed over your patients")
    if study.validation_share:
        sent.append("A noisy histogram of how the final model scores your held-out patients")
    if any(block.allow_unconverted for block in study.features.values()):
        sent.append("The unit of your values, such as TPM or z-scores")
    sent.append("The site's name and the ε that you choose")
    return sent


def describe_masking(study: Study) -> str:
    rules = study.participation
    if rules.masked:
        return (
            "Updates are also masked, so the coordinator sees only their sum over at least "
            f"{rules.min_sites} sites."
        )
    return "Updates are not masked, so the coordinator sees each site's noisy update."


def describe_shared_noise(study: Study) -> str:
    return (
        "With shared noise, each site adds only part of the noise, which gives a better model. "
        "Your ε then holds only if the other sites are real and at most "
        f"{study.participation.colluders} of them collude with the coordinator, so you will be "
        "asked to compare a fingerprint with the other officers. Your ledger counts the larger ε "
        "that your own part gives. Unless every site agrees, each adds its own full noise."
    )
