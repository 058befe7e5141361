"""cohortium-coordinator. Commands import what they need, so that each starts quickly."""

import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coordinator.contract.console import FILE, Program, json_option, print_json, say, show_audit_log
from coordinator.contract.home import home_of

if TYPE_CHECKING:
    from coordinator.store import Store


def _store() -> "Store":
    from coordinator.store import Store

    store = Store(home_of("coordinator"))
    click.get_current_context().call_on_close(store.close)
    return store


def _order(action: str, subject: str, done: str) -> None:
    from coordinator.commands import order

    order(_store(), action, subject)
    say(f"{subject} {done}.")


@click.group(cls=Program)
@click.version_option(package_name="cohortium")
def main() -> None:
    """Run a federation: invite sites, open studies and export models.

    COHORTIUM_HOME overrides the folder that holds the coordinator's state.
    """


@main.command()
@click.option("--host", required=True, help="The name or address that sites will connect to.")
@click.option("--port", required=True, type=click.IntRange(1, 65535))
@click.option("--name", help="What officers see the federation called.")
def init(host: str, port: int, name: str | None) -> None:
    """Make the federation and its certificate authority."""
    from coordinator.contract.identity import fingerprint
    from coordinator.lifecycle import initialise

    home = home_of("coordinator")
    settings = initialise(home, host, port, name)
    say(f"Made {settings.name} in {home}.\nFingerprint: {fingerprint(settings.authority)}")
    say("Next: `cohortium-coordinator serve`, and `invite` for each site.")


@main.command()
@click.option("--bind", help="The local address to listen on.  [default: all, or loopback]")
@click.option("--monitor-port", type=click.IntRange(1, 65535), help="Serve /health and /metrics.")
@click.option("--verbose", is_flag=True, help="Also log each release received.")
def serve(bind: str | None, monitor_port: int | None, verbose: bool) -> None:
    """Serve sites until stopped. Logs go to standard error, as JSON lines."""
    from coordinator import monitor, server

    monitor.log_as_json(verbose)
    server.run(_store(), bind, monitor_port)


@main.command()
@click.argument("site")
@click.option("--out", required=True, type=FILE, help="Where to write it, such as SITE.cohortium.")
@click.option("--days", default=7.0, type=click.FloatRange(0, 365), show_default=True)
def invite(site: str, out: Path, days: float) -> None:
    """Write a single-use invitation for SITE."""
    from coordinator.registry import Registry

    invitation = Registry(_store()).invite(site, timedelta(days=days), out)
    say(f"Wrote {out}. It works once, until {invitation.expires:%Y-%m-%d %H:%M} UTC.")
    say(f"Send it privately: whoever holds it can enrol as {site}.")


@main.command()
@click.argument("site")
def revoke(site: str) -> None:
    """Cut SITE off now, and take it out of its studies."""
    _order("revoke", site, "is revoked")


@main.command()
@click.option("--watch", is_flag=True, help="Keep the view up to date until interrupted.")
@json_option
def status(watch: bool, as_json: bool) -> None:
    """Show the sites, the studies and whom they are waiting for."""
    import msgspec

    from coordinator.status import describe, overview

    store = _store()
    if as_json:
        print_json(msgspec.to_builtins(overview(store)))
    elif not watch:
        say(describe(overview(store)))
    else:
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False) as view, suppress(KeyboardInterrupt):
            while True:
                view.update(Text(describe(overview(store))), refresh=True)
                time.sleep(0.5)


@main.command()
@click.argument("name")
@click.option("--out", required=True, type=FILE)
@click.option("--unfinished", is_flag=True, help="Export a study that has not finished.")
def export(name: str, out: Path, unfinished: bool) -> None:
    """Write a study's model, and a model card beside it."""
    import hashlib

    from coordinator.contract.files import write_file
    from coordinator.model_card import model_card
    from coordinator.studies import trained_model

    store = _store()
    model = trained_model(store, name, allow_unfinished=unfinished)
    content, card = model.to_bytes(), out.with_name(f"{out.stem}.card.txt")
    store.log("model exported", {"study": name, "sha256": hashlib.sha256(content).hexdigest()})
    write_file(out, content)
    write_file(card, model_card(model).encode())
    say(f"Wrote {out} and {card}.")


@main.command()
@json_option
def audit(as_json: bool) -> None:
    """Verify the audit log, and print it."""
    show_audit_log(*_store().audit_log(), as_json=as_json)


@main.command()
@click.option("--out", required=True, type=FILE)
def backup(out: Path) -> None:
    """Copy the whole state, with the authority's key, to one file."""
    from coordinator.lifecycle import back_up

    back_up(_store(), out)
    say(f"Wrote {out}. It holds the authority's key, so keep it as safe as this server.")


@main.command()
@click.argument("backup_file", metavar="BACKUP", type=FILE)
def restore(backup_file: Path) -> None:
    """Make this coordinator from a backup."""
    from coordinator import lifecycle

    cancelled = lifecycle.restore(home_of("coordinator"), backup_file)
    say("Restored. Revoke again any site that was revoked after the backup.")
    if cancelled:
        say(f"Unfinished studies can't go back in time, and are cancelled: {', '.join(cancelled)}.")


@main.group()
def study() -> None:
    """Write, open and steer studies."""


@study.command()
@click.argument("template")
@click.option("--name", required=True)
@click.option("--out", required=True, type=FILE)
@click.option("--sites", default=3, type=click.IntRange(1, 1000), show_default=True)
@click.option("--recipe", default="default", type=click.Choice(["default", "published"]))
@click.option("--features", "lists", multiple=True, metavar="KIND=FILE", help="Once a kind.")
@click.option("--feature-set", help="One of the template's own lists, such as ifn-gamma.")
@click.option("--build", default="GRCh38", type=click.Choice(["GRCh37", "GRCh38"], False))
@click.option("--lead", default="The consortium lead", help="Who officers can ask about it.")
@click.option("--purpose", help="What officers read before they join.")
def new(out: Path, lists: tuple[str, ...], **settings: Any) -> None:
    """Write a commented study file from TEMPLATE, for you to edit and open."""
    from coordinator.contract.feature_list import read_feature_list
    from coordinator.contract.features import KINDS
    from coordinator.contract.files import write_file
    from coordinator.contract.templates import StudyRequest, new_study, template_names

    if settings["template"] not in template_names():
        raise click.UsageError(f"TEMPLATE must be one of: {', '.join(template_names())}.")
    features = {}
    for kind, _, path in (each.partition("=") for each in lists):
        if kind not in KINDS or not path or kind in features:
            raise click.UsageError(
                f"--features takes KIND=FILE, once for any of {', '.join(KINDS)}."
            )
        features[kind] = read_feature_list(Path(path))
    write_file(out, new_study(StudyRequest(features=features, **settings)).text.encode())
    say(f"Wrote {out}. Read and edit it, then run: cohortium-coordinator study open {out}")


@study.command("open")
@click.argument("path", metavar="STUDY", type=FILE)
def open_(path: Path) -> None:
    """Offer a study to the sites. It starts when enough have joined."""
    from coordinator.contract.study import read_study
    from coordinator.studies import open_study

    study_file = read_study(path)
    open_study(_store(), study_file)
    opened = study_file.study
    say(f"{opened.name} is open, and starts when {opened.participation.sites} sites have joined.")
    say(f"SHA-256: {study_file.digest}")


@study.command("list")
def list_() -> None:
    """Show every study."""
    from coordinator.status import describe_study, overview

    for each in overview(_store()).studies:
        say(f"{each.name}: {describe_study(each)}")


@study.command()
@click.argument("name")
@click.argument("site")
def drop(name: str, site: str) -> None:
    """Take SITE out of one study, so that the others need not wait for it."""
    from coordinator.commands import order

    order(_store(), "drop", f"{name}/{site}")
    say(f"{site} is out of {name}.")


def _add_order(action: str, done: str, help_text: str) -> None:
    @study.command(action, help=help_text)
    @click.argument("name")
    def command(name: str) -> None:
        _order(action, name, done)


_add_order("start", "has started", "Start now, with the sites that have joined.")
_add_order("pause", "is paused", "Open no further rounds for now.")
_add_order("resume", "is running again", "Carry on with a paused study.")
_add_order("cancel", "is cancelled", "End a study for good; sites get back what it hasn't spent.")
