"""Puts the runtime together. All but the app is kept in the cache until its recipe changes."""

import hashlib
import shutil
from pathlib import Path

import click

from installer.project import CACHE, CONSTRAINTS, PYTHON_VERSION, ROOT, Target
from installer.runtime.bom import write_bom
from installer.runtime.conda import conda_parts, host_python, install_python
from installer.runtime.licences import write_licences
from installer.runtime.parts import other_parts
from installer.runtime.trim import trim, trim_app
from installer.runtime.wheels import install_app, install_libraries
from installer.templating import TEMPLATES
from installer.tools import link_tree, run, scratch

BOM = "cohortium.cdx.json"
LICENCES = "cohortium-licences.txt"


def assemble(folder: Path, target: Target) -> None:
    """Fills `folder` with runtime/, the bill of materials and the licences."""
    link_tree(_libraries(target), folder)
    with scratch() as app:
        install_app(app, target)
        trim_app(app, target)
        _compile(app)
        link_tree(app, folder / "runtime" / target.packages)


def _libraries(target: Target) -> Path:
    shelf = CACHE / "runtimes" / f"{target.product}-{target.system}{target.suffix}"
    kept = shelf / _recipe()
    if not kept.exists():
        click.echo("Collecting Python and the libraries. Later builds will reuse them.")
        shutil.rmtree(shelf, ignore_errors=True)
        shelf.mkdir(parents=True)
        with scratch() as folder:
            _collect(folder / "draft", target)
            (folder / "draft").rename(kept)
    return kept


def _recipe() -> str:
    sources = [
        *sorted(Path(__file__).parent.glob("*.*")),
        *(ROOT / "pyproject.toml", CONSTRAINTS, TEMPLATES / "licences.txt"),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


def _collect(folder: Path, target: Target) -> None:
    runtime = folder / "runtime"
    packages = runtime / target.packages
    install_python(runtime, target)
    install_libraries(packages, target)
    parts = [*conda_parts(runtime), *other_parts(packages, target)]
    write_bom(folder / BOM, target, host_python(), packages, parts)
    write_licences(folder / LICENCES, target, packages, parts)
    trim(runtime, target)
    _isolate(runtime, target)
    _compile(runtime / target.library)


def _isolate(runtime: Path, target: Target) -> None:
    """With a ._pth file, Python imports from nowhere else, however and by whom it is started."""
    if target.system == "windows":
        path = runtime / f"python{PYTHON_VERSION.replace('.', '')}._pth"
        folders = ["DLLs", "Lib", r"Lib\site-packages"]
    else:
        path = runtime / "bin" / f"python{PYTHON_VERSION}._pth"
        folders = [f"../{target.library}/{name}" for name in ("", "lib-dynload", "site-packages")]
    path.write_text("\n".join([*folders, ""]))


def _compile(folder: Path) -> None:
    """Unchecked, since installers don't all keep files' times, and hashing slows each start."""
    run(
        *(host_python(), "-m", "compileall", "-q", "-j", "0", "-s", folder, folder),
        *("--invalidation-mode", "unchecked-hash"),
        # torch has a few test helpers in a later Python's syntax.
        *("-x", r"torch/testing/_internal/py3\d+_"),
    )
