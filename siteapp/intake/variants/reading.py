"""Reading a set of variant files on all cores."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

from coordinator.contract.errors import CancelledError
from coordinator.contract.features import Features
from siteapp.intake.streams import GIB, MAX_VARIANT_FILE_BYTES
from siteapp.intake.tables.files import explained_read_errors
from siteapp.intake.variants.formats import variant_format
from siteapp.intake.variants.merging import Merger, VariantCounts
from siteapp.intake.variants.problems import COPY_AGAIN, refusal
from siteapp.intake.variants.table_counts import count_table
from siteapp.intake.variants.targets import FileCounts, Targets, VariantKind
from siteapp.intake.variants.vcf import count_vcf

_PROGRESS_SECONDS = 0.1
_BGZIP_START = b"\x1f\x8b\x08\x04", b"BC\x02\x00"
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


def read_variants(
    paths: Sequence[Path],
    kind: VariantKind,
    features: Features,
    progress: Callable[[float, str], None],
) -> VariantCounts:
    """Each sample's nine region counts a gene ("variants"), or 1 or 0 a gene ("mutations").

    Raises UnreadableError for the first file that can't be used. `progress` is called on this
    thread only, and whatever it raises stops the reading and passes through.
    """
    sizes = {path: _checked_size(path) for path in paths}
    total = max(1, sum(sizes.values()))
    done = dict.fromkeys(sizes, 0)
    targets, stopped = Targets(kind, features), Event()

    def count(path: Path) -> FileCounts:
        def advance(offset: int = 0) -> None:
            if stopped.is_set():
                raise CancelledError
            done[path] = offset

        reader = count_vcf if variant_format(path) == "vcf" else count_table
        with explained_read_errors(path.name):
            result = reader(path, targets, advance)
        advance(sizes[path])
        return result

    merger = Merger(targets)
    cores = os.cpu_count() or 1
    unread = deque(sizes)
    # Threads will do: inflating and numpy, which take most of the time, release the interpreter.
    with ThreadPoolExecutor(cores) as pool:
        running: deque[Future[FileCounts]] = deque()
        try:
            for path in sizes:
                # Files are merged in order, and few wait for their turn, which bounds memory.
                while unread and len(running) < 2 * cores:
                    running.append(pool.submit(count, unread.popleft()))
                future, finished = running.popleft(), False
                while not finished:
                    progress(min(1.0, sum(done.values()) / total), f"Reading {path.name}")
                    finished = bool(wait([future], _PROGRESS_SECONDS).done)
                merger.add(future.result())
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return merger.finish()


def _checked_size(path: Path) -> int:
    with explained_read_errors(path.name), path.open("rb") as file:
        start = file.read(16)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - len(_BGZIP_END)))
        end = file.read()
    if size > MAX_VARIANT_FILE_BYTES:
        message = f"The file is larger than {MAX_VARIANT_FILE_BYTES // GIB} GiB."
        raise refusal(path, "too-large", message, "Split it by chromosome.")
    if not size:
        raise refusal(path, "truncated", "The file is empty.", COPY_AGAIN)
    # A bgzip file that is cut between two blocks is still valid gzip.
    if (start[:4], start[12:]) == _BGZIP_START and end != _BGZIP_END:
        message = "The file lacks the mark that ends a bgzip file, so it was cut short."
        raise refusal(path, "truncated", message, COPY_AGAIN)
    return size
