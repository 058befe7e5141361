"""`python3 -m installer`: sets the build tools up in the cache, and runs the commands there."""

import os
import platform
import sys

from installer.project import CACHE, PROJECT, ROOT
from start import PYTHON, install_packages

if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    sys.exit("Every installer, the Windows one too, is built on x86-64 Linux.")
tools = CACHE / "tools"
install_packages(tools, *PROJECT["optional-dependencies"]["installer"])
os.environ["PYTHONPATH"] = str(ROOT)
os.execv(tools / PYTHON, [str(tools / PYTHON), "-m", "installer.cli", *sys.argv[1:]])
