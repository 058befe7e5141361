"""Sets Cohortium up in .venv, and then runs it.

python start.py demo     the demo
python start.py app      the desktop app
python start.py test     the tests; further arguments go to pytest
python start.py setup    nothing more
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
COMMANDS = {
    "demo": ["-m", "siteapp.launch", "--demo"],
    "app": ["-m", "siteapp.launch"],
    "test": ["-m", "pytest", "--numprocesses=2", "--dist=loadfile"],
    "setup": ["-m", "siteapp.launch", "--version"],
}


def install_packages(venv: Path, *requirements: str) -> None:
    """Does nothing if it has been done with today's pins."""
    pins = [(ROOT / name).read_text("utf-8") for name in ("pyproject.toml", "constraints.txt")]
    recipe = "\n".join([*pins, *requirements]).encode()
    stamp = venv / f"installed-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing into {venv}. The first time takes a few minutes.", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", venv]):
        sys.exit("Can't make a virtual environment. On Debian: sudo apt-get install python3-venv")
    pip = [str(venv / PYTHON), "-m", "pip", "install", "--quiet", "--constraint", "constraints.txt"]
    if subprocess.call([*pip, *requirements], cwd=ROOT):
        sys.exit("The installation failed; pip's reason is above.")
    stamp.touch()


def install_qt_libraries(for_x11: bool) -> None:
    from siteapp.qt_libraries import install_advice, missing_libraries

    missing = missing_libraries(for_x11=for_x11)
    if missing and shutil.which("apt-get") and os.geteuid() == 0:
        subprocess.call(["apt-get", "update", "-qq"])
        subprocess.call(["apt-get", "install", "-qqy", "fonts-dejavu-core", *missing.values()])
        missing = missing_libraries(for_x11=for_x11)
    if missing:
        sys.exit(install_advice(missing))


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Cohortium needs Python 3.11 or newer.")
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    command, arguments = sys.argv[1], sys.argv[2:]
    has_x11 = bool(os.environ.get("DISPLAY"))
    if command == "test" or has_x11:
        install_qt_libraries(for_x11=has_x11 and command != "test")
    install_packages(VENV, "--editable", ".[dev]" if command == "test" else ".")
    line = [str(VENV / PYTHON), *COMMANDS[command], *arguments]
    if command == "test":
        os.chdir(ROOT)
    if os.name == "nt":
        sys.exit(subprocess.call(line))
    # Becoming the program lets it hear signals itself, and tidy up.
    os.execv(line[0], line)


if __name__ == "__main__":
    main()
