"""Making a coordinator, backing it up and restoring it."""

import secrets
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from coordinator.authority import Authority
from coordinator.contract.audit import AuditHead
from coordinator.contract.errors import CohortiumError
from coordinator.contract.fields import Line
from coordinator.contract.files import write_file
from coordinator.contract.identity import fingerprint
from coordinator.contract.invitation import Host
from coordinator.rounds.state import RunState
from coordinator.store import SCHEMA, STATE_FILE, STATE_FORMAT, Settings, Store


def initialise(home: Path, host: str, port: int, name: str | None) -> Settings:
    try:
        host = msgspec.convert(host.strip("[]"), Host)
        name = msgspec.convert(name or f"Federation at {host}"[:200], Line)
    except msgspec.ValidationError as error:
        raise CohortiumError(
            "--host must be a bare host name or IP address, and --name one short line."
        ) from error
    authority = Authority.create()
    audit_key = secrets.token_bytes(32)
    settings = Settings(name, host, port, authority.certificate, authority.key, audit_key)
    with _new_state(home) as draft:
        Store.create(draft / STATE_FILE, STATE_FORMAT, SCHEMA)
        with closing(Store(draft)) as store:
            records = map(msgspec.json.encode, (settings, AuditHead()))
            store.query("INSERT INTO federation VALUES (?, ?)", *records)
            store.log("authority created", {"fingerprint": fingerprint(authority.certificate)})
    return settings


def back_up(store: Store, path: Path) -> None:
    store.log("backup", {})
    write_file(path, store.snapshot())


def restore(home: Path, backup: Path) -> list[str]:
    """Returns the studies that had to be cancelled, since sites never answer a round twice."""
    cancelled = []
    with _new_state(home) as draft:
        write_file(draft / STATE_FILE, backup.read_bytes())
        with closing(Store(draft)) as store:
            try:
                store.audit_log()
            except CohortiumError as error:
                raise CohortiumError(f"{backup.name} is not a whole backup.") from error
            for name, stored in store.query("SELECT name, state FROM runs"):
                state = msgspec.json.decode(stored, type=RunState)
                if not state.ended:
                    state.status = "cancelled"
                    encoded = msgspec.json.encode(state)
                    store.query("UPDATE runs SET state = ? WHERE name = ?", encoded, name)
                    cancelled.append(name)
            store.log("restored", {"studies_cancelled": ", ".join(cancelled)})
    return cancelled


@contextmanager
def _new_state(home: Path) -> Iterator[Path]:
    """A folder whose state file becomes the coordinator's, once it is complete."""
    if (home / STATE_FILE).exists():
        raise CohortiumError(
            f"There is already a coordinator in {home}. Its certificate authority is never "
            "made anew; set COHORTIUM_HOME to another folder for a second federation."
        )
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home) as draft:
            yield Path(draft)
            Path(draft, STATE_FILE).rename(home / STATE_FILE)
    except OSError as error:
        raise CohortiumError(f"Can't use {error.filename}: {error.strerror}.") from error
