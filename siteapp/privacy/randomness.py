"""Noise and sampling from AES-CTR, keyed by the operating system."""

import hashlib
import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray
from scipy.special import ndtri

# Values drawn at a time: small enough to stay in the processor's cache.
BLOCK = 1 << 15
_ZEROS = memoryview(bytes(8 * BLOCK))


class Keystream:
    def __init__(self, key: bytes) -> None:
        # A fixed counter is safe because every key is used for one stream only.
        self._cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()

    def read(self, size: int) -> bytes:
        return self._cipher.update(_ZEROS[:size] if size <= len(_ZEROS) else bytes(size))


class Randomness:
    """A seed is for rehearsals only: a ledger refuses to charge seeded noise."""

    def __init__(self, seed: str | None = None) -> None:
        self.seeded = seed is not None
        key = secrets.token_bytes(32) if seed is None else hashlib.sha256(seed.encode()).digest()
        self._stream = Keystream(key)

    def normal(self, count: int) -> NDArray[np.float64]:
        """Standard normals by the inverse CDF of 63 bits and a sign, so tails reach 9.1σ."""
        bits = np.frombuffer(self._stream.read(8 * count), "<i8")
        tail_share = ((bits & np.int64(2**63 - 1)) + 0.5) * 2.0**-64
        draws: NDArray[np.float64] = np.copysign(ndtri(tail_share), bits)
        return draws

    def below(self, limit: int, count: int) -> NDArray[np.int64]:
        """Independent whole numbers from 0 to limit - 1."""
        bits = np.frombuffer(self._stream.read(8 * count), "<u8")
        return np.asarray(bits % np.uint64(limit), np.int64)
