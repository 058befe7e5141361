"""The worker's main loop: runs the window's tasks on threads and sends back what they say."""

import importlib
import os
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from multiprocessing.connection import Connection
from types import ModuleType
from typing import TYPE_CHECKING

from coordinator.contract.errors import CancelledError, CohortiumError
from siteapp.gui.text import tr
from siteapp.gui.worker.protocol import Answer, Call, Failure, Prepare, Reply, Stop, trace_of
from siteapp.privacy.vault import PassphraseNeededError

if TYPE_CHECKING:
    from coordinator.contract.study import Study
    from siteapp.cohort import Cohort
    from siteapp.federation.site import Site

NEWS_SECONDS = 0.12
_importing = threading.Lock()


@dataclass
class Bench:
    """What outlasts a task. Cohorts stay here, and the window knows them by a token."""

    site: "Site | None" = None
    cohorts: "dict[str, tuple[Study, Cohort]]" = field(default_factory=dict)


class Outbox:
    """Rounds can be milliseconds apart, so only a job's latest news is sent, at intervals."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._lock = threading.Lock()
        self._news: dict[int, object] = {}

    def post(self, job: int, news: object) -> None:
        with self._lock:
            self._news[job] = news

    def send(self, *replies: Reply) -> None:
        with self._lock, suppress(OSError):
            while self._news:
                job, news = self._news.popitem()
                self._pipe.send(Reply(job, "news", news))
            for reply in replies:
                self._pipe.send(reply)

    def keep_sending(self) -> None:
        while True:
            time.sleep(NEWS_SECONDS)
            self.send()


class Work:
    """One running task's view of the worker."""

    def __init__(self, job: int, bench: Bench, outbox: Outbox) -> None:
        self.bench = bench
        self.stop = threading.Event()
        self.answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._job = job
        self._outbox = outbox

    @property
    def site(self) -> "Site":
        if self.bench.site is None:
            raise CohortiumError(tr("The site is not open yet."))
        return self.bench.site

    def cohort(self, token: str) -> "tuple[Study, Cohort]":
        if token not in self.bench.cohorts:
            raise CohortiumError(tr("The files must be checked again."))
        return self.bench.cohorts[token]

    def tell(self, news: object) -> None:
        self._outbox.post(self._job, news)

    def ask(self, question: object) -> bool:
        self._outbox.send(Reply(self._job, "question", question))
        while not self.stop.is_set():
            with suppress(queue.Empty):
                return self.answers.get(timeout=0.1)
        return False


def serve(pipe: Connection) -> None:
    bench, outbox = Bench(), Outbox(pipe)
    running: dict[int, Work] = {}
    threading.Thread(target=outbox.keep_sending, daemon=True).start()

    def run(call: Call, work: Work) -> None:
        try:
            task = _task_named(call.task)
            outbox.send(Reply(call.job, "done", task(work, *call.arguments, **call.keywords)))
        except BaseException as error:  # A panic in a Rust library is not an Exception.
            outbox.send(Reply(call.job, "failed", explain(error)))
        finally:
            del running[call.job]

    with ThreadPoolExecutor(1) as in_order, ThreadPoolExecutor(1000) as apart:
        with suppress(EOFError, OSError):
            while message := pipe.recv():
                match message:
                    case Call():
                        started = running[message.job] = Work(message.job, bench, outbox)
                        (apart if message.apart else in_order).submit(run, message, started)
                    case Prepare(names):
                        # Any error recurs in the call, which reports it.
                        apart.submit(list, map(_task_named, names))
                    case Stop(job) if work := running.get(job):
                        work.stop.set()
                    case Answer(job, yes) if work := running.get(job):
                        work.answers.put(yes)
        for unfinished in list(running.values()):
            unfinished.stop.set()
    if bench.site is not None:
        bench.site.close()
    # Unloading torch in good order takes seconds, and nothing is left to save.
    os._exit(0)


def _task_named(name: str) -> Callable[..., object]:
    module, function = name.split(":")
    task: Callable[..., object] = getattr(load_module(module), function)
    return task


@cache
def load_module(name: str) -> ModuleType:
    """Cached, so that a task whose module is loaded doesn't wait while torch is."""
    # Two threads importing numpy and torch at once can each find the other's half.
    with _importing:
        return importlib.import_module(name)


def explain(error: BaseException) -> Failure:
    match error:
        case PassphraseNeededError():
            return Failure(str(error), "new-passphrase" if error.new else "passphrase")
        case CancelledError():
            return Failure(str(error), "stopped")
        case CohortiumError():
            return Failure(str(error))
        case MemoryError():
            return Failure(tr("This computer ran out of memory. Close other programs and retry."))
    message = tr(
        "Cohortium met a fault of its own ({}). Try again; if it recurs, save a support bundle "
        "in Settings."
    )
    return Failure(message.format(type(error).__name__), trace=trace_of(error))
