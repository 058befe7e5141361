"""Pairwise masks that cancel in the sum over a round's whole roster (Bonawitz et al. 2017)."""

from collections.abc import Mapping

import msgspec
import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from coordinator.contract.errors import ProtocolError
from coordinator.contract.messages import Round
from coordinator.contract.upload import Words
from siteapp.privacy.randomness import BLOCK, Keystream


class Masker:
    """`terms` is whatever else two sites must agree on for their masks to cancel."""

    def __init__(
        self, site: str, key: X25519PrivateKey, peers: Mapping[str, bytes], terms: str
    ) -> None:
        self._site = site
        self._terms = terms
        self._context = b""
        self._streams: dict[str, Keystream] = {}
        try:
            self._secrets = {
                peer: key.exchange(X25519PublicKey.from_public_bytes(public))
                for peer, public in peers.items()
                if peer != site
            }
        except ValueError as error:
            raise ProtocolError("Another site's masking key is not valid.") from error

    def apply(self, words: Words, round_: Round) -> None:
        streams = self._streams_for(round_)
        for stream in streams.values():
            stream.seek(round_.index)
        for start in range(0, len(words), BLOCK):
            block = words[start : start + BLOCK]
            for peer, stream in streams.items():
                combine = np.add if self._site < peer else np.subtract
                combine(block, np.frombuffer(stream.read(block.nbytes), "<u4"), out=block)

    def _streams_for(self, round_: Round) -> dict[str, Keystream]:
        """One for each peer. Rounds with the same attempt and roster read different sections."""
        context = msgspec.msgpack.encode(
            ("cohortium mask 1", self._terms, round_.attempt, round_.roster)
        )
        if context != self._context:
            self._context = context
            self._streams = {
                peer: Keystream(HKDF(hashes.SHA256(), 32, None, context).derive(secret))
                for peer, secret in self._secrets.items()
                if peer in round_.roster
            }
        return self._streams
