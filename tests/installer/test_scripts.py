"""The shell scripts that Linux users run."""

import json
import os
import subprocess
import sys

import pytest

from installer.packages.linux import add_desktop_files
from installer.project import PYTHON_VERSION
from installer.templating import render
from siteapp.gui.autostart import desktop_quoted

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they are for Linux")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "bin" / 'my "100%" $programs'


def test_a_command_finds_its_python_through_a_link_and_keeps_its_arguments(folder, tmp_path):
    python = folder / "runtime" / "bin" / f"python{PYTHON_VERSION}"
    python.parent.mkdir(parents=True)
    python.symlink_to(sys.executable)
    (tmp_path / "echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    (tmp_path / "link").symlink_to(render("linux/command", folder / "bin" / "x", module="echo"))
    arguments = ["two words", "*", "$HOME", ""]
    assert json.loads(subprocess.check_output(["./link", *arguments], cwd=tmp_path)) == arguments


def test_the_tarball_adds_itself_to_the_menu_and_takes_itself_out(folder, tmp_path):
    add_desktop_files(folder / "share")
    script, share = render("linux/menu-entry", folder / "menu-entry"), tmp_path / "share"
    environment = {**os.environ, "XDG_DATA_HOME": str(share)}
    subprocess.run([script, "add"], env=environment, check=True)
    entry = (share / "applications" / "cohortium.desktop").read_text().splitlines()
    program = desktop_quoted(str(folder / "bin" / "cohortium"))
    assert [line for line in entry if line.startswith("Exec=")] == [f"Exec={program} %f"]
    subprocess.run([script, "remove"], env=environment, check=True)
    assert not list(share.rglob("*cohortium*"))
