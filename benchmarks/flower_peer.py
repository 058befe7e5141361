"""The peer in `benchmarks.federation`: Flower over TLS, with Opacus. It has its own environment.

python flower_peer.py server FOLDER | client FOLDER NUMBER
"""

import json
import os
import sys
import time
from pathlib import Path

os.environ |= {"FLWR_TELEMETRY_ENABLED": "0", "FLWR_DISABLE_UPDATE_CHECK": "1"}

import flwr
import numpy as np

role, folder = sys.argv[1], Path(sys.argv[2])
job = json.loads((folder / "job.json").read_text())
address = f"127.0.0.1:{job['port']}"
times = []


class Idle(flwr.client.NumPyClient):
    def fit(self, parameters, config):
        times.append(time.time())
        return parameters, 100, {}


class Learner(flwr.client.NumPyClient):
    """The published recipe. Its noise is calibrated before the clock starts."""

    def __init__(self, number):
        import opacus
        import torch

        self.torch = torch
        cohort = np.load(folder / f"cohort {number}.npz")
        patients = torch.utils.data.TensorDataset(*(torch.tensor(cohort[k]) for k in "xy"))
        model = torch.nn.Linear(cohort["x"].shape[1], 1)
        self.model, self.optimiser, self.batches = opacus.PrivacyEngine().make_private_with_epsilon(
            module=model,
            optimizer=torch.optim.Adam(model.parameters(), 0.005, weight_decay=1e-4),
            data_loader=torch.utils.data.DataLoader(patients, 8),
            target_epsilon=1,
            target_delta=1e-5,
            epochs=5 * job["rounds"],
            max_grad_norm=1.2,
        )

    def fit(self, parameters, config):
        times.append(time.time())
        torch, weights = self.torch, list(self.model.parameters())
        starts = [torch.tensor(each) for each in parameters]
        for weight, start in zip(weights, starts, strict=True):
            weight.data.copy_(start)
        for _ in range(5):
            for x, y in self.batches:
                self.optimiser.zero_grad()
                torch.nn.functional.binary_cross_entropy_with_logits(
                    self.model(x)[:, 0], y
                ).backward()
                self.optimiser.pre_step()
                for weight, start in zip(weights, starts, strict=True):
                    weight.grad.add_(weight.data - start, alpha=config["proximal_mu"])
                self.optimiser.original_optimizer.step()
        return [each.detach().numpy() for each in weights], len(self.batches.dataset), {}


class Strategy(flwr.server.strategy.FedProx):
    def aggregate_fit(self, *arguments):
        aggregate = super().aggregate_fit(*arguments)
        times.append(time.time())
        return aggregate


if role == "server":
    start = [np.zeros(shape, np.float32) for shape in job["shapes"]]
    flwr.server.start_server(
        server_address=address,
        config=flwr.server.ServerConfig(job["rounds"]),
        strategy=Strategy(
            min_fit_clients=job["sites"],
            min_available_clients=job["sites"],
            fraction_evaluate=0,
            initial_parameters=flwr.common.ndarrays_to_parameters(start),
            proximal_mu=0.1,
        ),
        certificates=tuple((folder / name).read_bytes() for name in ("ca", "certificate", "key")),
    )
else:
    client = Learner(sys.argv[3]) if job["train"] else Idle()
    flwr.client.start_client(
        server_address=address,
        client=client.to_client(),
        root_certificates=(folder / "ca").read_bytes(),
    )
print(json.dumps(times))
