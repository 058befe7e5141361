"""The window's end of a worker process: starts it, hands it jobs and survives its death."""

import itertools
import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from siteapp.gui.text import tr
from siteapp.gui.worker.loop import Work, serve
from siteapp.gui.worker.protocol import Answer, Call, Failure, Prepare, Reply, Stop
from siteapp.processes import start_child

P = ParamSpec("P")
T = TypeVar("T")


class Job(Generic[T]):
    """A task under way. Its handlers run on the window's thread."""

    def __init__(self, number: int, send: Callable[[Stop | Answer], None]) -> None:
        self.handlers: dict[str, Callable[[Any], object]] = {}
        self.dropped = False
        self._number = number
        self._send = send

    def then(self, handler: Callable[[T], object]) -> Self:
        self.handlers["done"] = handler
        return self

    def on_failure(self, handler: Callable[[Failure], object]) -> Self:
        self.handlers["failed"] = handler
        return self

    def on_news(self, handler: Callable[[Any], object]) -> Self:
        self.handlers["news"] = handler
        return self

    def on_question(self, handler: Callable[[Any], object]) -> Self:
        self.handlers["question"] = handler
        return self

    def answer(self, yes: bool) -> None:
        self._send(Answer(self._number, yes))

    def stop(self) -> None:
        self._send(Stop(self._number))

    def drop(self) -> None:
        """Stop it, and hear no more from it."""
        self.dropped = True
        self.stop()


class Worker(QObject):
    # A failure that no job's handler took.
    failed = Signal(Failure)
    faulted = Signal(str)
    crashed = Signal()
    _received = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._numbers = itertools.count()
        self._jobs: dict[int, Job[Any]] = {}
        self._line: _Line | None = None
        self._received.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def pid(self) -> int | None:
        return self._line.process.pid if self._line else None

    def launch(self) -> None:
        self._line = self._line or _Line(self._received.emit)

    def close(self, patience: float = 5.0) -> None:
        """Let the tasks stop by themselves for so many seconds, and then end the process."""
        line, self._line = self._line, None
        self._jobs.clear()
        if line:
            line.close(patience)

    def abandon(self) -> None:
        """End the process at once, without making the window wait for its memory to be freed."""
        line, self._line = self._line, None
        self._jobs.clear()
        if line:
            line.hang_up()
            line.process.kill()
            threading.Thread(target=line.close, args=(0,)).start()

    def call(
        self, task: Callable[Concatenate[Work, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Job[T]:
        """For short tasks, which are done in the order asked."""
        return self._submit(Call(next(self._numbers), str(task), args, kwargs, apart=False))

    def start(
        self, task: Callable[Concatenate[Work, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Job[T]:
        """For tasks that read files, train or wait for the network."""
        return self._submit(Call(next(self._numbers), str(task), args, kwargs, apart=True))

    def prepare(self, *tasks: Callable[..., object]) -> None:
        """Load their libraries, which takes seconds, while the officer is still reading."""
        self._send(Prepare(tuple(map(str, tasks))))

    def _submit(self, call: Call) -> Job[Any]:
        job: Job[Any] = Job(call.job, self._send)
        self._jobs[call.job] = job
        if self._line:
            self._line.send(call)
        else:
            self._received.emit(Reply(call.job, "failed", _crash()))
        return job

    def _send(self, message: Prepare | Stop | Answer) -> None:
        if self._line:
            self._line.send(message)

    def _deliver(self, reply: "Reply | _Line") -> None:
        if isinstance(reply, _Line):
            if reply is self._line:
                self._mourn(reply)
            return
        over = reply.kind in ("done", "failed")
        job = self._jobs.pop(reply.job, None) if over else self._jobs.get(reply.job)
        if reply.kind == "failed" and reply.value.trace:
            self.faulted.emit(reply.value.trace)
        if job is None or job.dropped:
            return
        if handler := job.handlers.get(reply.kind):
            handler(reply.value)
        elif reply.kind == "failed":
            self.failed.emit(reply.value)

    def _mourn(self, line: "_Line") -> None:
        self._line = None
        line.close(1.0)
        self.faulted.emit(f"The worker ended with code {line.process.exitcode}")
        for number in list(self._jobs):
            self._deliver(Reply(number, "failed", _crash()))
        self.crashed.emit()


class _Line:
    """One process and its pipe. Threads do the reading and writing, which can block."""

    def __init__(self, deliver: Callable[[object], None]) -> None:
        self._deliver = deliver
        self._pipe, far_end = multiprocessing.Pipe()
        self._stack = ExitStack()
        self.process = self._stack.enter_context(start_child(serve, far_end))
        far_end.close()
        self._writer = ThreadPoolExecutor(1)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def send(self, message: Call | Prepare | Stop | Answer | None) -> None:
        # A broken pipe needs no handling here: the reader reports the same death.
        self._writer.submit(self._pipe.send, message)

    def hang_up(self) -> None:
        self._deliver = lambda _: None

    def close(self, patience: float) -> None:
        self.hang_up()
        self.send(None)
        self.process.join(patience)
        self._stack.close()
        self._writer.shutdown()
        self._reader.join()
        self._pipe.close()

    def _read(self) -> None:
        try:
            with suppress(EOFError, OSError):
                while True:
                    reply = self._pipe.recv()
                    self._deliver(reply)
        finally:
            self._deliver(self)


def _crash() -> Failure:
    return Failure(tr("The background worker stopped unexpectedly."), "crash")
