"""The Linux builds in a clean Debian 12, from a first install to a purge."""

import os
import re

import click

from installer.checks.debian_root import USER, DebianRoot, clean_debian
from installer.checks.screen import SCREEN_TOOLS, Screen, virtual_screen
from installer.checks.steps import (
    DEMO_RESULT,
    built,
    contents,
    eventually,
    expect,
    lay_decoys,
    time_help,
)
from installer.checks.study import serving
from installer.project import COORDINATOR, VERSION, Flavour, Target
from installer.tools import BuildError, require, scratch

_UNIT = "/lib/systemd/system/cohortium-coordinator.service"
_DECOYS = ("PYTHONPATH=.", "PYTHONHOME=.")


def check_debian(flavour: Flavour) -> None:
    """The two .deb files and the tarball, in a clean Debian 12. Needs root."""
    require("debootstrap", "unshare", *SCREEN_TOOLS)
    if os.geteuid():
        raise BuildError("Making a Debian root needs root: run this with sudo.")
    site = Target("linux", flavour)
    artefacts = [built(COORDINATOR, ".deb"), built(site, ".deb"), built(site, ".tar.gz")]
    with scratch() as work, virtual_screen() as screen:
        debian = clean_debian(work)
        coordinator_deb, site_deb, tarball = map(debian.bring, artefacts)
        lay_decoys(debian.path / "home" / USER)
        _install_coordinator(debian, coordinator_deb)
        _use_site(debian, screen, site_deb)
        _use_desktop(debian)

        homes = [debian.path / "var/lib/cohortium", debian.path / "home" / USER]
        before = [contents(home) for home in homes]
        debian.install(coordinator_deb, site_deb)
        debian.root("dpkg", "--purge", COORDINATOR.product, site.product + site.suffix)
        expect(not any(debian.path.glob("opt/*")), "A purge leaves nothing in /opt")
        expect(
            [contents(home) for home in homes] == before,
            "Reinstalling and purging touch no key, ledger or audit log",
        )
        _use_tarball(debian, screen, tarball, f"cohortium-{VERSION}{site.suffix}")


def _install_coordinator(debian: DebianRoot, deb: str) -> None:
    debian.install(deb)
    installed = debian.root("dpkg", "--listfiles", COORDINATOR.product)
    expect(
        not re.search("site-packages/(torch|PySide6)", installed),
        "The coordinator installs, with no torch or Qt",
    )
    debian.root("cohortium-coordinator", "status", status=1)
    debian.as_user("cohortium")("cohortium-coordinator", "status", "--help")


def _use_site(debian: DebianRoot, screen: Screen, deb: str) -> None:
    debian.install(deb)
    (debian.path / "etc" / "passphrase").write_text("a passphrase for this check")
    user = debian.as_user(USER, "COHORTIUM_PASSPHRASE_FILE=/etc/passphrase", *_DECOYS)
    expect(DEMO_RESULT in user("cohortium", "--demo"), "The demo finishes for an ordinary user")
    time_help(user.given("cohortium-site"))
    with serving(debian.as_user("cohortium").given("cohortium-coordinator")) as federation:
        name = federation.invite("North")
        debian.root("install", "-o", USER, f"/var/lib/cohortium/{name}", f"/home/{USER}")
        with user.running(f"DISPLAY={screen.display}", "cohortium", name):
            screen.see("Cohortium", "debian-invitation", "The window opens an invitation")
            debian.install(deb, status=100)
            expect(screen.shows("Cohortium"), "An upgrade is refused while it is open")
        eventually(lambda: not screen.shows("Cohortium"), "It closes")
        user("cohortium-site", "enroll", name)
        expect(federation.status()["sites"], "The site enrols")


def _use_desktop(debian: DebianRoot) -> None:
    """Last, so that these tools' dependencies can't hide one that a package forgot."""
    debian.install("desktop-file-utils", "libglib2.0-bin", "shared-mime-info", "systemd")
    debian.root("desktop-file-validate", "/usr/share/applications/cohortium.desktop")
    expect(_opens_invitations(debian), "The desktop gives invitations to Cohortium")
    complaints = debian.root("sh", "-c", f"systemd-analyze verify {_UNIT} 2>&1")
    expect(not complaints, "systemd accepts the unit")
    rating = debian.root("systemd-analyze", "security", "--offline=true", "--threshold=20", _UNIT)
    click.echo(f"    {rating.strip().splitlines()[-1]}")


def _opens_invitations(debian: DebianRoot) -> bool:
    user = debian.as_user(USER)
    [kind] = re.findall(r"standard::content-type: (\S+)", user("gio", "info", "North.cohortium"))
    return "cohortium.desktop" in user("gio", "mime", kind)


def _use_tarball(debian: DebianRoot, screen: Screen, tarball: str, top: str) -> None:
    user = debian.as_user(USER, *_DECOYS)
    user("tar", "--extract", "--file", tarball, "--one-top-level=my programs")
    folder = f"my programs/{top}"
    demo = user(f"{folder}/bin/cohortium", "--demo")
    expect(DEMO_RESULT in demo, "The tarball runs the demo from a path with a space")
    user(f"{folder}/menu-entry", "add")
    expect(_opens_invitations(debian), "It can take invitations too")
    with user.running(f"DISPLAY={screen.display}", "gio", "open", "North.cohortium"):
        screen.see("Cohortium", "tarball-invitation", "Opening one opens its window")
    eventually(lambda: not screen.shows("Cohortium"), "It closes")
    user(f"{folder}/menu-entry", "remove")
    expect(not _opens_invitations(debian), "It can be taken out of the menu")
