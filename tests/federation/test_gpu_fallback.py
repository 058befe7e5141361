"""A GPU that fails costs a site neither its study nor any budget."""

import pytest
import torch

from siteapp.learning import device
from siteapp.learning.trainer import Trainer
from tests.support import PATIENCE

# Torch tells this from the CPU, though it computes there.
STAND_IN = torch.device("cpu", 0)


def take_part(federation):
    federation.open_study(sites=1)
    hospital, shown = federation.enrol("North"), []
    account = hospital.approve(epsilon=2)
    hospital.attend(account, lambda progress: shown.append(progress.device)).result(PATIENCE)
    assert hospital.site.ledger.summary().epsilon_spent == pytest.approx(2)
    assert hospital.site.accounts()[-1].tally.rounds_trained == 10
    return shown


def test_a_gpu_that_fills_up_in_a_round_gives_way(federation, monkeypatch):
    contribute, calls = Trainer.contribute, []

    def fills_up(trainer, *arguments):
        total = contribute(trainer, *arguments)
        calls.append(trainer)
        if len(calls) == 4:
            raise torch.OutOfMemoryError
        return total

    monkeypatch.setattr(device, "find_gpu", lambda: (STAND_IN, "T400"))
    monkeypatch.setattr(Trainer, "contribute", fills_up)
    shown = take_part(federation)
    assert shown[0] == "T400"
    assert shown[-1] == "CPU, since T400 has too little free memory for this study"
    assert calls[4] is not calls[3]


def test_a_gpu_that_cannot_compute_gives_way(federation, monkeypatch):
    monkeypatch.setattr(device, "find_gpu", lambda: (torch.device("meta"), "T400"))
    assert take_part(federation)[-1] == "CPU, since T400 gave an error"
