"""The Windows setup program."""

import io
import shlex
import shutil
import zipfile
from importlib.resources import files
from pathlib import Path, PureWindowsPath

from installer.packages.release import publish
from installer.project import Flavour, Target
from installer.runtime.assemble import assemble
from installer.templating import TEMPLATES, render
from installer.tools import BuildError, files_in, kibibytes, require, run, scratch

_MAX_PATH = 259
_SITE_COMMAND = """\
from siteapp.cli.main import main

main(prog_name="cohortium-site")
"""


def build_setup(flavour: Flavour, signer: str | None) -> None:
    require("micromamba", "makensis")
    target = Target("windows", flavour)
    with scratch() as work:
        folder = work / "files"
        assemble(folder, target)
        _write_launcher(folder / "commands" / "cohortium-site.exe")
        for name in ("cohortium.ico", "registration.py"):
            shutil.copyfile(TEMPLATES / "windows" / name, folder / "runtime" / name)
        setup = target.artefact(".exe")
        pack_setup(folder, setup, target, signer)
        publish([setup], folder, target)


def pack_setup(folder: Path, setup: Path, target: Target, signer: str | None) -> None:
    """`signer` is a command line that signs in place the file whose path is added to it."""
    installed = [PureWindowsPath(path.relative_to(folder)) for path in files_in(folder)]
    if len(set(installed)) < len(installed):
        raise BuildError("Some files' names differ only in case, which Windows can't keep apart.")
    folders = {PureWindowsPath(path.relative_to(folder)) for path in folder.glob("*/**/")}
    with scratch() as work:
        if signer:
            # A script, to keep the command's quotes and dollars away from NSIS.
            (work / "sign").write_text(f'cd {shlex.quote(str(Path.cwd()))} && {signer} "$1"\n')
        script = render(
            "windows/setup.nsi",
            work / "setup.nsi",
            target=target,
            source=folder,
            output=work / setup.name,
            icon=TEMPLATES / "windows" / "cohortium.ico",
            signer=signer and work / "sign",
            files=[str(path).replace("$", "$$") for path in installed],
            folders=[str(path).replace("$", "$$") for path in sorted(folders, reverse=True)],
            longest_folder=_MAX_PATH - 1 - max(len(str(path)) for path in installed),
            size=kibibytes(folder),
        )
        run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", script)
        shutil.move(work / setup.name, setup)


def _write_launcher(path: Path) -> None:
    """The kind that pip makes. A batch file would take % and & in its arguments for code."""
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", _SITE_COMMAND)
    program = (files("distlib") / "t64.exe").read_bytes()
    path.parent.mkdir()
    path.write_bytes(program + b"#!<launcher_dir>\\..\\runtime\\python.exe\n" + script.getvalue())
