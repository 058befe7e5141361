"""Commands that read a site's files and send nothing."""

from pathlib import Path

import click

from coordinator.contract.console import FILE, FOLDER, json_option, note, print_json, say
from coordinator.contract.home import home_of
from siteapp.cli.common import (
    DATA,
    data_option,
    describe_finding,
    mapping_option,
    open_site,
    read_data,
    require_cohort,
)


@click.command()
@click.argument("study", type=FILE)
@data_option
@mapping_option
@json_option
def check(study: Path, data: Path, mapping: Path | None, as_json: bool) -> None:
    """Check your files against a study file."""
    import msgspec

    from coordinator.contract.study import read_study

    _, report = read_data(read_study(study).study, data, mapping)
    if as_json:
        findings = msgspec.to_builtins(report.findings)
        print_json({"ok": report.ok, "patients": report.patients, "findings": findings})
    else:
        for finding in report.findings:
            say(describe_finding(finding))
        say(f"{report.patients} patients are ready." if report.ok else "The files can't be used.")
    click.get_current_context().exit(0 if report.ok else 1)


@click.command()
@click.argument("study", type=FILE)
@data_option
@click.option("--out", required=True, type=FOLDER)
@mapping_option
def features(study: Path, data: Path, out: Path, mapping: Path | None) -> None:
    """Write the values as read and matched, one table a kind."""
    from coordinator.contract.errors import CohortiumError
    from coordinator.contract.study import read_study
    from siteapp.intake.export import write_features

    if out.resolve() == data.resolve():
        raise CohortiumError("Choose another folder for --out: it could overwrite your files.")
    request = read_study(study).study
    cohort = require_cohort(*read_data(request, data, mapping, need_outcome=False))
    for path in write_features(cohort, request, out):
        say(f"Wrote {path}: {len(cohort)} patients.")


@click.command()
@click.argument("model", type=FILE)
@data_option
@click.option("--out", required=True, type=FILE, help="The CSV file of scores.")
@click.option("--tune-on", type=DATA, help="First tune the model on these patients' outcomes.")
@click.option("--save-tuned", type=FILE, help="Keep the tuned model. It has no ε.")
@mapping_option
def predict(
    model: Path,
    data: Path,
    out: Path,
    tune_on: Path | None,
    save_tuned: Path | None,
    mapping: Path | None,
) -> None:
    """Score patients with a trained model. For research use."""
    from dataclasses import replace

    from coordinator.contract.files import write_file
    from coordinator.contract.model_file import read_model
    from siteapp.federation.home import site_exists
    from siteapp.intake.export import write_table
    from siteapp.learning.results import FLATTERED

    if save_tuned and not tune_on:
        raise click.UsageError("--save-tuned needs --tune-on.")
    if save_tuned and save_tuned.resolve() == model.resolve():
        raise click.UsageError("--save-tuned would overwrite the federated model.")
    trained = read_model(model)
    study = trained.study_file.study
    cohort = require_cohort(*read_data(study, data, mapping, need_outcome=False))

    from siteapp.learning.prediction import predictions, require_units

    if tune_on:
        from siteapp.learning.tuning import tune

        known = require_cohort(*read_data(study, tune_on, mapping))
        require_units(trained, known)
        if not set(known.patient_ids).isdisjoint(cohort.patient_ids):
            note(f"Warning: {FLATTERED}")
        trained = replace(trained, model=tune(trained.model, known), tuned=True)
        if save_tuned and site_exists(home_of("site")):
            open_site().export_model(study.name, trained.to_bytes(), save_tuned, tuned=True)
        elif save_tuned:
            write_file(save_tuned, trained.to_bytes())
    predicted = predictions(trained, cohort)
    for remark in predicted.notes:
        note(remark)
    write_table(out, predicted.columns())
    say(f"Wrote {out}: {len(cohort)} patients.")
