"""Noise and sampling from AES-CTR, keyed by the operating system."""

import copy
import hashlib
import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

# Values drawn at a time: small enough to stay in the processor's cache.
BLOCK = 1 << 16
# Beyond 4.7σ, where 32 bits alone would be too coarse.
_TAIL_RANKS = 1 << 16
_FEW = 32
_ZEROS = memoryview(bytes(8 * BLOCK))


class Keystream:
    def __init__(self, key: bytes) -> None:
        # A fixed start is safe because no key is used for anything else.
        self._cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()

    def seek(self, section: int) -> None:
        """Sections lie 2⁶⁴ blocks apart, so they never overlap."""
        self._cipher.reset_nonce((section << 64).to_bytes(16))

    def read(self, size: int) -> bytes:
        return self._cipher.update(_ZEROS[:size] if size <= len(_ZEROS) else bytes(size))


class Randomness:
    """A seed is for rehearsals only: a ledger refuses to charge seeded noise."""

    def __init__(self, seed: str | None = None) -> None:
        self.seeded = seed is not None
        key = secrets.token_bytes(32) if seed is None else hashlib.sha256(seed.encode()).digest()
        self._stream = Keystream(key)
        self._spare = np.empty(0)

    def fork(self) -> "Randomness":
        """An independent generator, for another thread."""
        child = copy.copy(self)
        child._stream, child._spare = Keystream(self._stream.read(32)), np.empty(0)
        return child

    def normal(self, count: int, sigma: float = 1.0) -> NDArray[np.float64]:
        if count > _FEW:
            return self._box_muller(count, sigma)
        # A few values cost as much to draw as a few hundred. Each is handed out once.
        if len(self._spare) < count:
            self._spare = self._box_muller(16 * _FEW, 1.0)
        draws, self._spare = self._spare[:count], self._spare[count:]
        return draws * sigma

    def _box_muller(self, count: int, sigma: float) -> NDArray[np.float64]:
        """Box-Muller on 64 bits a pair, and 64 more in the tails, which so reach 11σ."""
        pairs = (count + 1) // 2
        bits = np.frombuffer(self._stream.read(8 * pairs), "<i4")
        ranks = bits[:pairs].view("<u4")
        radius = ranks.astype(np.float32)
        radius += 0.5
        if ranks.min() < _TAIL_RANKS:
            tail = np.flatnonzero(ranks < _TAIL_RANKS)
            finer = np.frombuffer(self._stream.read(8 * len(tail)), "<u8")
            radius[tail] = ranks[tail] + (finer + 0.5) * 2.0**-64
        radius *= 2.0**-32
        np.log(radius, out=radius)
        radius *= -2
        np.sqrt(radius, out=radius)
        angle = bits[pairs:].astype(np.float32)
        angle *= np.pi * 2.0**-31
        # The product is taken in float64, so that the values lie far closer than any grid.
        draws = np.empty((2, pairs))
        np.cos(angle, out=draws[0], dtype=np.float32)
        np.sin(angle, out=draws[1], dtype=np.float32)
        draws *= np.multiply(radius, sigma, dtype=np.float64)
        return draws.reshape(-1)[:count]

    def below(self, limit: int, count: int) -> NDArray[np.int64]:
        """Independent whole numbers from 0 to limit - 1."""
        bits = np.frombuffer(self._stream.read(8 * count), "<u8")
        return np.asarray(bits % np.uint64(limit), np.int64)
