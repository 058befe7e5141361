"""Commands for the ledger, the audit log and backups."""

from pathlib import Path

import click

from coordinator.contract.console import FILE, json_option, print_json, say, show_audit_log
from coordinator.contract.home import home_of
from siteapp.cli.common import ask_passphrase, open_site, with_passphrase

_passphrase_option = click.option(
    "--passphrase-file", type=FILE, help="The backup's passphrase.  [default: the site's, or ask]"
)


@click.command()
@click.option("--cap", type=float, help="Set the most ε that any patient may ever spend.")
@click.option("--write-off", type=float, metavar="E", help="Go on from an out-of-date ledger.")
@click.option("--reason", help="Why; it goes into the audit log.")
@json_option
def ledger(cap: float | None, write_off: float | None, reason: str | None, as_json: bool) -> None:
    """Show the privacy budget: what is spent, on what, and what is left."""
    import msgspec

    if (cap is not None or write_off is not None) != bool(reason):
        raise click.UsageError("--reason goes with --cap or --write-off, and they need it.")
    site = open_site()
    if reason and cap is not None:
        site.ledger.set_cap(cap, reason)
    if reason and write_off is not None:
        site.write_off(write_off, reason)
    summary = site.ledger.summary()
    if as_json:
        print_json(msgspec.to_builtins(summary))
        return
    say(f"Most spent on any patient: ε = {summary.epsilon_spent:.4g}, at δ = {summary.delta:g}")
    say(f"Cap: ε = {summary.cap:g}, which leaves room for a study at ε = {summary.epsilon_left:g}")
    if summary.out_of_date:
        say("This ledger may be out of date, so nothing will be sent until you use --write-off.")
    for each in summary.studies:
        say(
            f"  {each.name}: {each.state}; ε = {each.epsilon_spent:.4g} of {each.epsilon:g}; "
            f"{each.patients} patients; joined {each.joined[:10]}"
        )


@click.command()
@click.argument("patient_ids", metavar="ID...", nargs=-1, required=True)
def withdraw_patients(patient_ids: tuple[str, ...]) -> None:
    """Leave patients out of all further rounds and studies."""
    unknown = open_site().withdraw_patients(patient_ids)
    say("Withdrawn. What was already sent can't be taken back.")
    if unknown:
        say(f"No study here has used these ids, so check their spelling: {', '.join(unknown)}")


@click.command()
@json_option
def audit(as_json: bool) -> None:
    """Verify the audit log, and print it."""
    show_audit_log(*open_site().ledger.audit_log(), as_json=as_json)


@click.command()
@click.option("--out", required=True, type=FILE)
@_passphrase_option
def backup(out: Path, passphrase_file: Path | None) -> None:
    """Write the site's keys, ledger and studies to one encrypted file."""
    open_site().back_up(out, _backup_passphrase(passphrase_file, new=True))
    say(f"Wrote {out}. Back up again after each study.")


@click.command()
@click.argument("backup_file", metavar="BACKUP", type=FILE)
@_passphrase_option
def restore(backup_file: Path, passphrase_file: Path | None) -> None:
    """Make this workstation the site in BACKUP."""
    from siteapp.federation.home import restore_backup

    secret = _backup_passphrase(passphrase_file, new=False)
    with_passphrase(lambda typed: restore_backup(home_of("site"), backup_file, secret, typed))
    say("Restored. Stop using the old workstation: two copies of a ledger can't see each other.")
    say("Before anything is sent, state the ε of the studies joined since the backup, 0 if none:")
    say("  cohortium-site ledger --write-off E --reason TEXT")


def _backup_passphrase(path: Path | None, *, new: bool) -> str:
    from siteapp.privacy.vault import passphrase_from_environment, read_passphrase

    given = read_passphrase(path) if path else passphrase_from_environment()
    return ask_passphrase("The backup's passphrase", new=new) if given is None else given
