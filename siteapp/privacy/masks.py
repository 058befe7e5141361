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
        try:
            self._secrets = {
                peer: key.exchange(X25519PublicKey.from_public_bytes(public))
                for peer, public in peers.items()
                if peer != site
            }
        except ValueError as error:
            raise ProtocolError("Another site's masking key is not valid.") from error

    def apply(self, words: Words, round_: Round) -> None:
        context = msgspec.msgpack.encode(
            ("cohortium mask 1", self._terms, round_.index, round_.attempt, round_.roster)
        )
        streams = [
            (
                np.add if self._site < peer else np.subtract,
                Keystream(HKDF(hashes.SHA256(), 32, None, context).derive(self._secrets[peer])),
            )
            for peer in round_.roster
            if peer != self._site
        ]
        for start in range(0, len(words), BLOCK):
            block = words[start : start + BLOCK]
            for combine, stream in streams:
                combine(block, np.frombuffer(stream.read(block.nbytes), "<u4"), out=block)
