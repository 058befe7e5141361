"""Writes flower_rounds.json: what Flower's strategies make of some sites' updates.

Run it with the Python of an environment that has Flower.
"""

import json
import os
from pathlib import Path

os.environ |= {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1"}

import flwr
import numpy as np
from flwr.common import Code, FitRes, Status, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.server import strategy as flower

PATIENTS = [30, 70, 200]
updates = np.random.default_rng(0).normal(0, 0.2, (6, len(PATIENTS), 3)).round(3)
start = {"initial_parameters": ndarrays_to_parameters([np.zeros(3)])}
adaptive = {**start, "eta": 0.3, "tau": 0.01}
strategies = {
    "fedavg": flower.FedAvg(),
    "fedprox": flower.FedProx(proximal_mu=0.1),
    "fedavgm": flower.FedAvgM(**start, server_learning_rate=0.3, server_momentum=0.8),
    "fedadam": flower.FedAdam(**adaptive, beta_1=0.8, beta_2=0.95),
    "fedyogi": flower.FedYogi(**adaptive, beta_1=0.8, beta_2=0.95),
    "fedadagrad": flower.FedAdagrad(**adaptive),
}
answers = {}
for name, strategy in strategies.items():
    weights = np.zeros(3)
    for number, changes in enumerate(updates, 1):
        results = [
            (None, FitRes(Status(Code.OK, ""), ndarrays_to_parameters([weights + change]), n, {}))
            for change, n in zip(changes, PATIENTS, strict=True)
        ]
        [weights] = parameters_to_ndarrays(strategy.aggregate_fit(number, results, [])[0])
        answers.setdefault(name, []).append(weights.round(8).tolist())
known = {"flower": flwr.__version__, "patients": PATIENTS, "updates": updates.tolist()}
Path(__file__).with_name("flower_rounds.json").write_text(json.dumps(known | answers) + "\n")
