"""What the checks share."""

import hashlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import click

from installer.project import DIST, Target
from installer.tools import BuildError, Word, environment, files_in, run

PATIENCE = 240
DEMO_RESULT = "AUROC"


@dataclass(frozen=True)
class Program:
    line: Sequence[Word]
    env: Mapping[str, Word] = field(default_factory=dict)
    cwd: Path | None = None

    def __call__(self, *arguments: Word, status: int = 0) -> str:
        return run(*self.line, *arguments, env=self.env, cwd=self.cwd, status=status)

    def given(self, *arguments: Word, **env: Word) -> "Program":
        return replace(self, line=[*self.line, *arguments], env={**self.env, **env})

    def launch(self, *arguments: Word) -> "subprocess.Popen[bytes]":
        """With no pipes, which whatever it leaves running would keep open."""
        return subprocess.Popen(
            [*self.line, *arguments],
            env=environment(self.env),
            cwd=self.cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @contextmanager
    def running(self, *arguments: Word) -> Iterator[None]:
        with self.launch(*arguments) as process:
            try:
                yield
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)


def expect(holds: object, claim: str) -> None:
    if not holds:
        raise BuildError(f"Not so: {claim}")
    click.echo(f"ok  {claim}")


def eventually(holds: Callable[[], object], claim: str) -> None:
    give_up = time.monotonic() + PATIENCE
    while not (held := holds()) and time.monotonic() < give_up:
        time.sleep(0.5)
    expect(held, claim)


def built(target: Target, extension: str) -> Path:
    """The artefact, once its checksums are verified."""
    if not target.artefact(".sha256").exists():
        name = target.system if target.is_site else "coordinator"
        flavour = " --flavour cuda" if target.suffix else ""
        raise BuildError(f"First run: python3 -m installer build {name}{flavour}")
    run("sha256sum", "--check", target.artefact(".sha256"), cwd=DIST)
    return target.artefact(extension)


def contents(folder: Path) -> dict[Path, str]:
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files_in(folder)}


def lay_decoys(folder: Path) -> Path:
    """Modules that stop any Python that takes them for the real ones."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("click", "msgspec", "sitecustomize", "usercustomize"):
        (folder / f"{name}.py").write_text("import os\nos._exit(99)\n")
    return folder


def time_help(site: Program) -> None:
    def once() -> float:
        start = time.perf_counter()
        site("--help")
        return time.perf_counter() - start

    click.echo(f"    cohortium-site --help takes {min(once() for _ in range(9)):.2f} s, best of 9")
