"""The Windows setup under Wine, from a first install to its removal."""

import json
from dataclasses import dataclass
from pathlib import Path

from installer.checks.screen import SCREEN_TOOLS, Screen, virtual_screen
from installer.checks.steps import (
    DEMO_RESULT,
    Program,
    built,
    contents,
    eventually,
    expect,
    lay_decoys,
    time_help,
)
from installer.checks.study import Federation, serving
from installer.checks.wine import COMPILER, Wine, wine_prefix
from installer.project import COORDINATOR, Flavour, Target
from installer.tools import files_in, require, run, scratch

_RUNNING, _BAD_FOLDER = 3, 4
_RUN_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Run"
_START_AT_LOGIN = """
from coordinator.contract.home import home_of
from siteapp.gui.autostart import set_enabled
set_enabled(True, home_of("site"))
"""
_DEMO = """
import pathlib, sys
from siteapp.demo import demo_federation, take_part
assert sys.stdout is None
with demo_federation(round_seconds=0) as site:
    pathlib.Path("demo.txt").write_text(take_part(site, print), "utf-8")
"""


def check_windows(flavour: Flavour) -> None:
    """The Windows setup under Wine, in a study with the Linux builds."""
    require("wine", "micromamba", "dpkg-deb", COMPILER, *SCREEN_TOOLS)
    setup = built(Target("windows", flavour), ".exe")
    with scratch() as work, virtual_screen() as screen, wine_prefix(work, screen) as wine:
        for target in (COORDINATOR, Target("linux", "cpu")):
            run("dpkg-deb", "--extract", built(target, ".deb"), work / "linux")
        lay_decoys(work)
        local = wine.folder("LOCALAPPDATA")
        pc = _Workstation(wine, screen, setup, local / "Programs" / "Cohortium")
        pc.install()
        with serving(_on_linux(work, "cohortium-coordinator", "lead")) as federation:
            pc.enrol_in_window(federation)
            sites = {"Windows": pc.site}
            for name in ("Linux A", "Linux B"):
                sites[name] = _on_linux(work, "cohortium-site", name)
                sites[name]("enroll", federation.invite(name))
            federation.finish_study(sites, pc.python)
        pc.use_command_prompt(work)
        pc.run_demo_without_a_console(work)
        state = local / "Cohortium" / "site"
        pc.reinstall(state)
        pc.uninstall(state)


def _on_linux(work: Path, command: str, who: str) -> Program:
    [program] = work.glob(f"linux/opt/*/bin/{command}")
    (work / "passphrase").write_text("a passphrase for this check")
    env = {"COHORTIUM_HOME": work / f"{who} home", "COHORTIUM_PASSPHRASE_FILE": work / "passphrase"}
    return Program([program], env, work)


@dataclass
class _Workstation:
    wine: Wine
    screen: Screen
    setup: Path
    folder: Path

    @property
    def user(self) -> Program:
        """One whose PYTHONPATH and current folder are full of decoys."""
        return self.wine.run.given(PYTHONPATH=".", PYTHONHOME=".")

    @property
    def site(self) -> Program:
        return self.user.given(self.folder / "commands" / "cohortium-site.exe")

    @property
    def python(self) -> Program:
        return self.user.given(self.folder / "runtime" / "python.exe")

    @property
    def shortcuts(self) -> list[Path]:
        return list(self.wine.folder("APPDATA").rglob("Cohortium.lnk"))

    def install(self) -> None:
        theirs = self.wine.prefix / "drive_c" / "theirs"
        (theirs / "runtime").mkdir(parents=True)
        self.user(self.setup, "/S", r"/D=C:\theirs", status=_BAD_FOLDER)
        expect(not files_in(theirs), "A folder whose own files could be overwritten is refused")
        self.user(self.setup, "/S")
        expect(self.shortcuts, "A silent install makes a Start menu entry")
        self.wine.add_libraries(self.folder / "runtime")
        self.wine.merge_file_types()
        time_help(self.site)

    def enrol_in_window(self, federation: Federation) -> None:
        self.user.launch("start", "/unix", self.shortcuts[0]).wait()
        self.screen.see("Cohortium", "wine-welcome", "The Start menu entry opens the window")
        self.user.launch("start", federation.invite("Windows")).wait()

        def has_enrolled() -> bool:
            self.screen.press("Cohortium", "ctrl+Return")
            return bool(federation.status()["sites"])

        eventually(has_enrolled, "An invitation opens in it, and the site enrols")
        self.screen.photograph("wine-enrolled")
        self.user(self.setup, "/S", status=_RUNNING)
        self.user(*self._uninstaller(), status=_RUNNING)
        expect(self.screen.shows("Cohortium"), "Upgrade and removal are refused while it is open")
        self.screen.press("Cohortium", "alt+F4")
        eventually(
            lambda: "python" not in self.user("tasklist"), "Closing it ends its workers as well"
        )

    def run_demo_without_a_console(self, work: Path) -> None:
        (work / "demo.py").write_text(_DEMO)
        windowless = self.wine.windows_path(self.folder / "runtime" / "pythonw.exe")
        self.user.launch("start", "/wait", windowless, "-c", "exec(open('demo.py').read())").wait()
        result = work / "demo.txt"
        expect(result.exists() and DEMO_RESULT in result.read_text(), "The demo needs no console")

    def use_command_prompt(self, work: Path) -> None:
        script = work / "typed.bat"
        # Wine's programs inherit no change to PATH, so this reads it as a new prompt would.
        path = self.user("reg", "query", r"HKCU\Environment", "/v", "Path").split("_SZ")[1].strip()
        reason = "$PYTHONPATH & 50%% ^ *"
        script.write_text(
            f'set PATH={path}\ncohortium-site ledger --cap 7 --reason "{reason}"\n',
            newline="\r\n",
        )
        self.user("cmd", "/c", script.name)
        self.site("ledger", "--cap", "8", "--reason", "ε *.py")
        audit = self.site("audit")
        expect(
            reason.replace("%%", "%") in audit and "ε *.py" in audit,
            "cohortium-site is on PATH, and keeps its arguments as text",
        )

    def reinstall(self, state: Path) -> None:
        self.python("-c", _START_AT_LOGIN)
        ledger, before = json.loads(self.site("ledger", "--json")), contents(state)
        self.user(self.setup, "/S")
        expect(contents(state) == before, "Reinstalling touches no key, ledger or audit log")
        expect(
            ledger["epsilon_spent"] and json.loads(self.site("ledger", "--json")) == ledger,
            "The ledger still counts the study",
        )
        expect("pythonw" in self.user("reg", "query", _RUN_KEY), "Starting at login stays on")

    def uninstall(self, state: Path) -> None:
        old, self.folder = self.folder, self.wine.prefix / "drive_c" / "Shared tools é"
        theirs = self.folder / "commands" / "notes.txt"
        theirs.parent.mkdir(parents=True)
        theirs.touch()
        before = contents(state)
        # NSIS wants this path last and unquoted, so it goes as separate words.
        self.user(self.setup, "/S", *f"/D={self.wine.windows_path(self.folder)}".split())
        expect(not old.exists(), "Installing elsewhere removes every file of the earlier copy")
        self.python("-c", _START_AT_LOGIN)
        self.user(self.folder / "uninstall-cohortium.exe", "/S")
        eventually(lambda: files_in(self.folder) == [theirs], "Removal leaves others' files alone")
        registry = self.user("reg", "query", "HKCU", "/s")
        expect(
            "Shared tools" not in registry and not self.shortcuts,
            "It leaves nothing in the registry or the Start menu",
        )
        expect(contents(state) == before, "It touches no key, ledger or audit log")

    def _uninstaller(self) -> list[str | Path]:
        in_place = f"_?={self.wine.windows_path(self.folder)}"
        return [self.folder / "uninstall-cohortium.exe", "/S", *in_place.split()]
