"""The habits that both command lines share: plain errors, exit statuses and JSON."""

import atexit
import gc
import io
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coordinator.contract.errors import CohortiumError

if TYPE_CHECKING:
    from coordinator.contract.audit import AuditEntry, AuditHead

FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _remember_json(context: click.Context, _option: click.Parameter, wanted: bool) -> bool:
    context.meta["json"] = wanted
    return wanted


json_option = click.option(
    "--json",
    "as_json",
    is_flag=True,
    callback=_remember_json,
    help="Print one JSON object; progress goes to standard error.",
)


class Command(click.Command):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        use_utf8()
        collect_garbage_rarely()
        # On Windows, click would expand * and $ even in a quoted reason or a patient's id.
        kwargs["windows_expand_args"] = False
        return super().main(*args, **kwargs)


class Program(Command, click.Group):
    """Ends with status 1 and one sentence when the input or the federation has a problem."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except CohortiumError as error:
            if context.meta.get("json"):
                print_json({"error": str(error)})
            note(f"Error: {error}")
            context.exit(1)


def use_utf8() -> None:
    """Redirected output on Windows would otherwise fail on the first ε."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")


def collect_garbage_rarely() -> None:
    """Sweeping the objects of large libraries, as they load and at exit, takes about a second."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def say(text: str = "") -> None:
    click.echo(_CONTROL_CHARACTERS.sub("?", text))


def note(text: str) -> None:
    click.echo(_CONTROL_CHARACTERS.sub("?", text), err=True)


def print_json(result: Mapping[str, object]) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def show_audit_log(entries: "list[AuditEntry]", head: "AuditHead", *, as_json: bool) -> None:
    from coordinator.contract.audit import verified_record

    if as_json:
        print_json(verified_record(entries, head))
        return
    for entry in entries:
        details = ", ".join(f"{key} {value}" for key, value in entry.details.items())
        say(f"{entry.number:>5}  {entry.time}  {entry.event}  {details}".rstrip())
    say(f"All {head.length} entries are verified. Head: {head.digest}")
