"""Running other programs, and naming those that are missing."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import click

from installer.project import CACHE

Word = str | Path

_DEBIAN_PACKAGES = {
    "Xvfb": "xvfb",
    "debootstrap": "debootstrap",
    "dpkg-deb": "dpkg",
    "git": "git",
    "import": "imagemagick",
    "makensis": "nsis",
    "pigz": "pigz",
    "strip": "binutils",
    "unshare": "util-linux",
    "wine": "wine wine64 fonts-dejavu-core",
    "x86_64-w64-mingw32-gcc": "gcc-mingw-w64-x86-64-win32",
    "xdotool": "xdotool",
}
_MICROMAMBA = "conda install -c conda-forge micromamba (or see https://mamba.readthedocs.io)"


class BuildError(click.ClickException):
    pass


def require(*programs: str) -> None:
    missing = [program for program in programs if not shutil.which(program)]
    advice = [_MICROMAMBA] if "micromamba" in missing else []
    if packages := [_DEBIAN_PACKAGES[each] for each in missing if each != "micromamba"]:
        advice.append(f"sudo apt-get install {' '.join(packages)}")
    if missing:
        raise BuildError("\n  ".join([f"This needs {', '.join(missing)}. Run:", *advice]))


def environment(changes: Mapping[str, Word] | None = None) -> dict[str, str]:
    """Without the checkout on Python's path, where it would hide what was installed."""
    kept = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return kept | {name: str(value) for name, value in (changes or {}).items()}


def run(
    *line: Word,
    env: Mapping[str, Word] | None = None,
    cwd: Path | None = None,
    status: int = 0,
) -> str:
    """Returns standard output. Any exit status but `status` is an error, which shows it all."""
    done = subprocess.run(line, env=environment(env), cwd=cwd, input=b"", capture_output=True)
    output, errors = (each.decode(errors="replace") for each in (done.stdout, done.stderr))
    if done.returncode != status:
        command, said = " ".join(map(str, line)), (output + errors)[-4000:]
        raise BuildError(f"Status {done.returncode}, not {status}, from: {command}\n{said}")
    return output


def module(name: str, *arguments: Word, env: Mapping[str, Word] | None = None) -> str:
    """Runs one of the build tools that are installed beside this Python."""
    return run(sys.executable, "-m", name, *arguments, env=env)


@contextmanager
def scratch() -> Iterator[Path]:
    """In the cache, so that files can be linked from there and not copied."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE) as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def link_tree(source: Path, destination: Path) -> None:
    shutil.copytree(source, destination, symlinks=True, copy_function=os.link, dirs_exist_ok=True)


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if not path.is_dir())


def kibibytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in files_in(folder)) // 1024
