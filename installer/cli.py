"""The commands of `python3 -m installer`."""

import os

import click

from installer.checks.debian import check_debian
from installer.checks.wheel import check_wheel
from installer.checks.windows import check_windows
from installer.packages import linux, windows
from installer.project import DIST, Flavour

_flavour = click.option(
    "--flavour",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    show_default=True,
    help="The build of torch.",
)


@click.group()
def main() -> None:
    """Build the installers into dist/, and check them."""
    os.umask(0o022)
    DIST.mkdir(exist_ok=True)


@main.group()
def build() -> None:
    """Build an installer, with its checksums, bill of materials and licences."""


@build.command("windows")
@_flavour
@click.option("--sign", metavar="COMMAND", help="Signs in place the file that is added to it.")
def build_windows(flavour: Flavour, sign: str | None) -> None:
    """The site's setup program."""
    windows.build_setup(flavour, sign)


@build.command("linux")
@_flavour
def build_linux(flavour: Flavour) -> None:
    """The site's .deb and tarball."""
    linux.build_site(flavour)


@build.command("coordinator")
def build_coordinator() -> None:
    """The coordinator's .deb."""
    linux.build_coordinator()


@main.group()
def check() -> None:
    """Install what was built somewhere clean, and use it. Screenshots go to dist/screenshots."""


check.command("wine")(_flavour(check_windows))
check.command("debian")(_flavour(check_debian))
check.command("wheel")(check_wheel)


if __name__ == "__main__":
    main(prog_name="python3 -m installer")
