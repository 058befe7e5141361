"""`python -m siteapp.gui HOME` starts the app at login, when COHORTIUM_HOME may not be set."""

import os
import sys

from coordinator.contract.home import HOME_VARIABLE
from siteapp.gui.app import run_app

os.environ[HOME_VARIABLE] = sys.argv[1]
sys.exit(run_app(None, demo=False))
