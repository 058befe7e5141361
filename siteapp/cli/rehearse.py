"""The rehearsal command."""

from pathlib import Path

import click

from coordinator.contract.console import FILE, json_option, note, print_json, say
from coordinator.contract.errors import CohortiumError
from siteapp.cli.common import DATA, mapping_option, require_cohort


@click.command()
@click.argument("study_path", metavar="STUDY", type=FILE)
@click.option("--site", "sites", required=True, multiple=True, type=DATA, help="Once a site.")
@click.option("--test", required=True, type=DATA, help="The patients to judge the model on.")
@click.option("--epsilon", required=True, type=float, metavar="E|inf")
@click.option("--shared-noise", is_flag=True)
@click.option("--repeats", default=10, type=click.IntRange(1, 100_000), show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--scores", "scores_path", type=FILE, help="Write each repeat's test scores here.")
@mapping_option
@json_option
def rehearse(
    study_path: Path,
    sites: tuple[Path, ...],
    test: Path,
    epsilon: float,
    shared_noise: bool,
    repeats: int,
    seed: int,
    scores_path: Path | None,
    mapping: Path | None,
    as_json: bool,
) -> None:
    """Try a study on public or synthetic data. It protects nobody and charges nothing."""
    import numpy as np

    from coordinator.contract.study import read_study
    from siteapp.intake.choices import read_choices
    from siteapp.intake.export import write_table
    from siteapp.intake.load import load_cohort

    note("This is a rehearsal, for public or synthetic data only: its results are not private.")
    study = read_study(study_path).study
    if test.resolve() in {site.resolve() for site in sites}:
        raise CohortiumError("The test folder is also a training site. Test on other patients.")
    choices = read_choices(mapping) if mapping else None
    *cohorts, tested = [require_cohort(*load_cohort(study, [p], choices)) for p in (*sites, test)]

    from siteapp.federation import rehearsal
    from siteapp.learning.device import choose_device
    from siteapp.learning.metrics import auroc
    from siteapp.learning.prediction import predict

    scores, values = [], []
    for repeat in range(repeats):
        model = rehearsal.rehearse(
            study,
            cohorts,
            epsilon,
            seed=f"{seed}/{repeat}",
            device=choose_device(),
            shared_noise=shared_noise,
        )
        scores.append(predict(model, tested))
        if (value := auroc(tested.label, scores[-1])) is None:
            raise CohortiumError("The test patients all have the same outcome.")
        values.append(value)
    if scores_path is not None:
        columns = {
            "patient_id": tested.patient_ids * repeats,
            "score": np.concatenate(scores).tolist(),
            "repeat": np.repeat(range(repeats), len(tested)).tolist(),
        }
        write_table(scores_path, columns)
    mean, sd = float(np.mean(values)), float(np.std(values, ddof=int(repeats > 1)))
    if as_json:
        print_json({"metric": "auroc", "mean": mean, "sd": sd, "repeats": repeats})
    else:
        say(f"AUROC {mean:.3f}, standard deviation {sd:.3f} over {repeats} repeats.")
