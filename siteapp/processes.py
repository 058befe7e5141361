"""Child processes that never outlive their parent, even if it is killed."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess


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


def _run(target: Callable[..., object], *arguments: object) -> None:
    # Ctrl-C reaches the whole group; the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    target(*arguments)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
