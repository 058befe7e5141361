"""The list of commands."""

import click

from coordinator.contract.console import Program
from siteapp.cli import files, network, records, rehearse, study
from siteapp.processes import keep_threads_from_spinning

_COMMANDS = [
    network.enroll,
    network.doctor,
    network.settings,
    study.studies,
    study.join,
    study.resume,
    study.withdraw,
    study.leave,
    study.export,
    files.check,
    files.features,
    files.predict,
    records.ledger,
    records.withdraw_patients,
    records.audit,
    records.backup,
    records.restore,
    rehearse.rehearse,
]


@click.group(cls=Program, commands=_COMMANDS)
@click.version_option(package_name="cohortium")
def main() -> None:
    """Take part in federated studies without the window.

    COHORTIUM_HOME overrides the folder that holds the site's state.
    COHORTIUM_PASSPHRASE_FILE unlocks a site that has no keyring.
    """
    keep_threads_from_spinning()
