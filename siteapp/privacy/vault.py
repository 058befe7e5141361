"""The site's master key, kept in the system keyring or under a passphrase."""

import os
import secrets
import unicodedata
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from coordinator.contract.errors import CohortiumError
from coordinator.contract.fields import Strict
from coordinator.contract.files import read_text, require_format

VAULT_FORMAT = 1
PASSPHRASE_VARIABLE = "COHORTIUM_PASSPHRASE_FILE"
_KEYRING_SERVICE = "Cohortium"
_NONCE_BYTES = 12
# What sealing adds: the nonce and the tag.
SEAL_BYTES = _NONCE_BYTES + 16


class PassphraseNeededError(CohortiumError):
    """`new` is true when the site has none yet, so that one must be chosen."""

    def __init__(self, message: str, new: bool = False) -> None:
        super().__init__(message)
        self.new = new


class _Lock(Strict, frozen=True):
    format: int
    keyring: bool
    salt: bytes
    sealed_key: bytes


class Vault:
    def __init__(self, master_key: bytes) -> None:
        self._master_key = master_key

    def key(self, *purpose: str) -> bytes:
        info = msgspec.msgpack.encode(purpose)
        return HKDF(hashes.SHA256(), 32, None, info).derive(self._master_key)

    def lock(self, passphrase: str | None) -> bytes:
        """The master key, sealed under the passphrase or, without one, by the keyring."""
        salt = secrets.token_bytes(16)
        key = _new_keyring_key(salt) if passphrase is None else _stretch(passphrase, salt)
        sealed = seal(AESGCM(key), self._master_key, "master key")
        return msgspec.json.encode(_Lock(VAULT_FORMAT, passphrase is None, salt, sealed))

    @staticmethod
    def unlock(locked: bytes, passphrase: str | None, source: str) -> "Vault":
        try:
            version = msgspec.json.decode(locked, type=dict).get("format")
            require_format(version, VAULT_FORMAT, source, "key file")
            lock = msgspec.json.decode(locked, type=_Lock)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise CohortiumError(f"{source} is damaged. Restore it from a backup.") from error
        if lock.keyring:
            key = _stored_keyring_key(lock.salt)
        elif passphrase is None:
            raise PassphraseNeededError("This site is locked by a passphrase.")
        else:
            key = _stretch(passphrase, lock.salt)
        try:
            return Vault(unseal(AESGCM(key), lock.sealed_key, "master key"))
        except (InvalidTag, ValueError):
            raise PassphraseNeededError("That is not the right passphrase.") from None


def seal(cipher: AESGCM, plain: bytes | memoryview, label: str) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + cipher.encrypt(nonce, plain, label.encode())


def unseal(cipher: AESGCM, sealed: bytes | memoryview, label: str) -> bytes:
    return cipher.decrypt(sealed[:_NONCE_BYTES], memoryview(sealed)[_NONCE_BYTES:], label.encode())


def read_passphrase(path: Path) -> str:
    return read_text(path, 4096).rstrip("\n")


def passphrase_from_environment() -> str | None:
    path = os.environ.get(PASSPHRASE_VARIABLE)
    return read_passphrase(Path(path)) if path else None


def _stretch(passphrase: str, salt: bytes) -> bytes:
    if not passphrase:
        raise PassphraseNeededError("The passphrase is empty.")
    # Keyboards differ in how they spell accented letters.
    typed = unicodedata.normalize("NFKC", passphrase).encode()
    return Scrypt(salt, 32, n=2**16, r=8, p=2).derive(typed)


def _new_keyring_key(salt: bytes) -> bytes:
    import keyring  # Slow to load, and not needed with a passphrase.

    key = secrets.token_bytes(32)
    try:
        keyring.set_password(_KEYRING_SERVICE, salt.hex(), key.hex())
        if keyring.get_password(_KEYRING_SERVICE, salt.hex()) == key.hex():
            return key
    except keyring.errors.KeyringError:
        pass
    raise PassphraseNeededError(
        "This computer has no keyring, so the site's keys need a passphrase.", new=True
    )


def _stored_keyring_key(salt: bytes) -> bytes:
    import keyring

    try:
        if stored := keyring.get_password(_KEYRING_SERVICE, salt.hex()):
            return bytes.fromhex(stored)
    except keyring.errors.KeyringError:
        pass
    raise CohortiumError(
        "The system keyring does not give this site's key. Log in as the user who set the site "
        "up and unlock the keyring, or restore the site from a backup."
    )
