"""The site's .deb and tarball, and the coordinator's .deb."""

import shutil
from pathlib import Path

from installer.packages.release import publish
from installer.project import COORDINATOR, ROOT, VERSION, Flavour, Target
from installer.runtime.assemble import LICENCES, assemble
from installer.templating import render
from installer.tools import kibibytes, require, run, scratch
from siteapp.qt_libraries import debian_packages

_C_LIBRARIES = ["libc6 (>= 2.34)", "libgcc-s1", "libstdc++6"]
_COMMANDS = {"cohortium": "siteapp.launch", "cohortium-site": "siteapp.cli"}


def build_site(flavour: Flavour) -> None:
    require("micromamba", "strip", "dpkg-deb", "pigz")
    target = Target("linux", flavour)
    with scratch() as root:
        folder, share = root / "opt" / "cohortium", root / "usr" / "share"
        assemble(folder, target)
        (root / "usr" / "bin").mkdir(parents=True)
        for command, module in _COMMANDS.items():
            render("linux/command", folder / "bin" / command, module=module)
            (root / "usr" / "bin" / command).symlink_to(f"/opt/cohortium/bin/{command}")
        add_desktop_files(share)
        deb = _pack_deb(root, target, [*_C_LIBRARIES, *debian_packages(), "fonts-dejavu-core"])

        add_desktop_files(folder / "share")
        render("linux/menu-entry", folder / "menu-entry")
        publish([deb, _pack_tarball(folder, target)], folder, target)


def build_coordinator() -> None:
    require("micromamba", "strip", "dpkg-deb")
    name = COORDINATOR.product
    with scratch() as root:
        folder = root / "opt" / name
        assemble(folder, COORDINATOR)
        render("linux/command", folder / "bin" / name, module="coordinator")
        render(f"debian/{name}", root / "usr" / "bin" / name)
        render(f"debian/{name}.service", root / "lib" / "systemd" / "system" / f"{name}.service")
        deb = _pack_deb(root, COORDINATOR, [*_C_LIBRARIES, "init-system-helpers", "passwd"])
        publish([deb], folder, COORDINATOR)


def add_desktop_files(share: Path) -> None:
    render("linux/cohortium.desktop", share / "applications" / "cohortium.desktop")
    render("linux/cohortium.xml", share / "mime" / "packages" / "cohortium.xml")
    icons = share / "icons" / "hicolor" / "scalable" / "apps"
    icons.mkdir(parents=True)
    shutil.copyfile(ROOT / "resources" / "icons" / "cohortium.svg", icons / "cohortium.svg")


def _pack_deb(root: Path, target: Target, depends: list[str]) -> Path:
    documents = root / "usr" / "share" / "doc" / f"{target.product}{target.suffix}"
    documents.mkdir(parents=True)
    (documents / "copyright").symlink_to(f"/opt/{target.product}/{LICENCES}")
    run("chmod", "-R", "u+w,go-w,a+rX", root)
    control, size = root / "DEBIAN", kibibytes(root)
    render("debian/control", control / "control", target=target, depends=depends, size=size)
    if target.is_site:
        for script in ("preinst", "prerm"):
            render("debian/refuse-while-running", control / script)
    else:
        for script in ("postinst", "prerm", "postrm"):
            render(f"debian/coordinator.{script}", control / script)
    deb = target.artefact(".deb")
    run("dpkg-deb", "--root-owner-group", "-Zzstd", "-z7", "--build", root, deb)
    return deb


def _pack_tarball(folder: Path, target: Target) -> Path:
    # A folder for each version, so that unpacking an upgrade leaves no old modules in it.
    top, tarball = f"cohortium-{VERSION}{target.suffix}", target.artefact(".tar.gz")
    run(
        *("tar", "--create", "--file", tarball, "--use-compress-program", "pigz"),
        *("--owner=0", "--group=0", "--sort=name", f"--transform=s,^{folder.name},{top},S"),
        *("--directory", folder.parent, folder.name),
    )
    return tarball
