"""Child processes that never outlive their parent, even if it is killed."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.process import BaseProcess

from coordinator.contract.console import collect_garbage_rarely


@contextmanager
def start_child(target: Callable[..., object], *arguments: object) -> Iterator[BaseProcess]:
    # Spawned everywhere, as on Windows: a fork would copy Qt's and torch's threads.
    child = multiprocessing.get_context("spawn").Process(target=_run, args=(target, *arguments))
    child.start()
    try:
        yield child
    finally:
        child.kill()
        child.join()


@contextmanager
def process_pool(workers: int) -> Iterator[Executor]:
    """Workers with one thread each, since together they fill the cores."""
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _run, (_one_thread,))
    others = multiprocessing.active_children()
    try:
        yield pool
    except BaseException:
        for worker in set(multiprocessing.active_children()) - set(others):
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def keep_threads_from_spinning() -> None:
    """Call before torch loads. Spinning as they wait is many times slower on a busy computer."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def _one_thread() -> None:
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def _run(target: Callable[..., object], *arguments: object) -> None:
    # Ctrl-C reaches the whole group; the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    collect_garbage_rarely()
    keep_threads_from_spinning()
    target(*arguments)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
