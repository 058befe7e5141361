"""Where each side keeps its state."""

import os
from pathlib import Path
from typing import Literal

import platformdirs

HOME_VARIABLE = "COHORTIUM_HOME"


def home_of(side: Literal["site", "coordinator"]) -> Path:
    if chosen := os.environ.get(HOME_VARIABLE):
        return Path(chosen).expanduser()
    return platformdirs.user_data_path("Cohortium", appauthor=False) / side
