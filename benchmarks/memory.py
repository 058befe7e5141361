"""The peak resident memory of a process; `None` is this one."""

import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil


@contextmanager
def peak_memory(pid):
    process, done, result = psutil.Process(pid), threading.Event(), SimpleNamespace(peak=0)

    def watch():
        with suppress(psutil.NoSuchProcess):
            while not done.wait(0.01):
                result.peak = max(result.peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield result
    finally:
        done.set()
        watcher.join()
