"""A throwaway Debian 12 with nothing but its essential packages, and one ordinary user."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from installer.checks.steps import Program
from installer.project import CACHE
from installer.templating import render
from installer.tools import run, scratch

USER = "officer"


@dataclass(frozen=True)
class DebianRoot:
    path: Path
    root: Program

    def as_user(self, name: str, *variables: str) -> Program:
        home = self.root("getent", "passwd", name).split(":")[5]
        switch = ["setpriv", f"--reuid={name}", f"--regid={name}", "--init-groups"]
        return self.root.given(*switch, "env", f"--chdir={home}", f"HOME={home}", *variables)

    def bring(self, file: Path) -> str:
        shutil.copyfile(file, self.path / "tmp" / file.name)
        return f"/tmp/{file.name}"

    def install(self, *packages: str, status: int = 0) -> None:
        options = ["--yes", "--reinstall", "--no-install-recommends"]
        self.root("apt-get", "install", *options, *packages, status=status)


def clean_debian(work: Path) -> DebianRoot:
    pristine, path = CACHE / "debian-12", work / "debian"
    if not pristine.exists():
        with scratch() as draft:
            run("debootstrap", "--variant=minbase", "bookworm", draft / "root")
            (draft / "root").rename(pristine)
    run("cp", "--archive", pristine, path)
    for name in ("hosts", "resolv.conf"):
        shutil.copyfile(Path("/etc", name), path / "etc" / name)
    downloads = CACHE / "debian-12-downloads"
    downloads.mkdir(exist_ok=True)
    enter = render("checks/enter-root", work / "enter-root", root=path, downloads=downloads)
    debian = DebianRoot(path, Program([enter]))
    debian.root("apt-get", "update")
    debian.root("useradd", "--create-home", USER)
    return debian
