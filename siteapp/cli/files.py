"""Commands that read a site's files and send nothing."""

from pathlib import Path

import click

from coordinator.contract.console import FILE, FOLDER, json_option, print_json, say
from siteapp.cli.common import (
    data_option,
    describe_finding,
    mapping_option,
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
@mapping_option
def predict(model: Path, data: Path, out: Path, mapping: Path | None) -> None:
    """Score patients with a trained model. For research use."""
    from coordinator.contract.model_file import read_model
    from siteapp.intake.export import write_table

    trained = read_model(model)
    cohort = require_cohort(*read_data(trained.study_file.study, data, mapping, need_outcome=False))

    from siteapp.learning import prediction

    scores = prediction.predict(trained.model, cohort)
    write_table(out, {"patient_id": cohort.patient_ids, "score": scores.tolist()})
    say(f"Wrote {out}: {len(cohort)} patients.")
