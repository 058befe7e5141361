"""Rehearsals on a Dask cluster. They hold public or synthetic data only, so they may travel."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from coordinator.contract.errors import CohortiumError


class ClusterKeys(NamedTuple):
    authority: Path
    certificate: Path
    key: Path


@contextmanager
def cluster_pool(address: str, keys: ClusterKeys | None) -> Iterator[Executor]:
    """The scheduler gives a lost worker's tasks to the others."""
    try:
        from distributed import Client, KilledWorker, Security
    except ImportError as error:
        raise CohortiumError(
            "A cluster needs Cohortium's optional extra. In its folder, run: "
            'pip install ".[cluster]"'
        ) from error
    if address.startswith("tls://") != (keys is not None):
        raise CohortiumError("A tls:// scheduler and --scheduler-tls go together.")
    try:
        security = keys and Security(
            tls_ca_file=str(keys.authority),
            tls_client_cert=str(keys.certificate),
            tls_client_key=str(keys.key),
            require_encryption=True,
        )
        client = Client(address, security=security, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CohortiumError(f"Can't use the scheduler at {address}: {error}") from error
    with client:
        try:
            yield client.get_executor()
        except KilledWorker as error:
            raise CohortiumError(
                "A rehearsal ended several workers in turn; they may lack memory or Cohortium."
            ) from error
