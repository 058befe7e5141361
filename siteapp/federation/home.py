"""A site's folder: its locked master key and its encrypted ledger, and their backup."""

import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock

from coordinator.contract.errors import CohortiumError
from coordinator.contract.files import require_format, write_file
from siteapp.privacy.ledger import Ledger
from siteapp.privacy.store import SealedStore
from siteapp.privacy.vault import Vault

KEY_FILE = "site.key"
LEDGER_FILE = "ledger.sqlite"
BACKUP_FORMAT = 1
# The key gets its real name last, so a crash while making a site leaves no half of one.
_PENDING_KEY_FILE = "site.key.pending"


class _Backup(msgspec.Struct):
    format: int
    key: bytes
    ledger: bytes
    sha256: bytes


def site_exists(home: Path) -> bool:
    if (home / KEY_FILE).exists():
        return True
    return (home / LEDGER_FILE).exists() and not (home / _PENDING_KEY_FILE).exists()


def open_home(home: Path, passphrase: str | None) -> tuple[Vault, SealedStore]:
    if not site_exists(home):
        _create(home, passphrase)
    try:
        locked = (home / KEY_FILE).read_bytes()
    except OSError as error:
        raise CohortiumError(
            f"Can't read the site's key, {home / KEY_FILE}: {error.strerror}. "
            "Restore the site from a backup."
        ) from error
    vault = Vault.unlock(locked, passphrase, str(home / KEY_FILE))
    return vault, SealedStore(home / LEDGER_FILE, vault)


def write_backup(vault: Vault, store: SealedStore, path: Path, passphrase: str) -> None:
    """The key is locked by a passphrase, since a keyring doesn't move to a new workstation."""
    ledger = store.snapshot()
    backup = _Backup(BACKUP_FORMAT, vault.lock(passphrase), ledger, hashlib.sha256(ledger).digest())
    write_file(path, msgspec.msgpack.encode(backup))


def restore_backup(home: Path, path: Path, backup_passphrase: str, passphrase: str | None) -> None:
    if site_exists(home):
        raise CohortiumError(
            f"There is already a site in {home}, and a backup never replaces one. "
            "If its ledger is damaged, rename that folder first."
        )
    try:
        backup = msgspec.msgpack.decode(path.read_bytes(), type=_Backup)
        if hashlib.sha256(backup.ledger).digest() != backup.sha256:
            raise msgspec.DecodeError
    except OSError as error:
        raise CohortiumError(f"Can't read {path}: {error.strerror}.") from error
    except msgspec.DecodeError as error:
        raise CohortiumError(f"{path.name} is not a site's backup, or it is damaged.") from error
    require_format(backup.format, BACKUP_FORMAT, path.name, "backup")
    vault = Vault.unlock(backup.key, backup_passphrase, path.name)
    with _new_site(home, vault.lock(passphrase)) as ledger_path:
        write_file(ledger_path, backup.ledger)
        with closing(SealedStore(ledger_path, vault)) as store:
            Ledger(store, vault).mark_restored()


def _create(home: Path, passphrase: str | None) -> None:
    vault = Vault(secrets.token_bytes(32))
    with (
        _new_site(home, vault.lock(passphrase)) as ledger_path,
        closing(SealedStore(ledger_path, vault, create=True)) as store,
    ):
        Ledger(store, vault, create=True)


@contextmanager
def _new_site(home: Path, locked_key: bytes) -> Iterator[Path]:
    """Gives a path for the new ledger, and moves it in unless another process got there first."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "site.lock"), tempfile.TemporaryDirectory(dir=home) as draft:
            yield Path(draft, LEDGER_FILE)
            if not site_exists(home):
                write_file(home / _PENDING_KEY_FILE, locked_key)
                Path(draft, LEDGER_FILE).replace(home / LEDGER_FILE)
                (home / _PENDING_KEY_FILE).replace(home / KEY_FILE)
    except OSError as error:
        raise CohortiumError(f"Can't make the site in {home}: {error.strerror}.") from error
