"""Ids and values planted in the files must turn up nowhere else."""

import base64
import math
import struct

import numpy as np
from websockets.asyncio.connection import Connection

from tests.support import PATIENCE

PATIENT, VALUE = "MARKERPATIENT7Q", 7391.8265


def spellings():
    texts = [PATIENT, PATIENT.casefold(), str(VALUE), "SYNTHETIC-", "synthetic-"]
    found = [text.encode(encoding) for text in texts for encoding in ("utf-8", "utf-16-le")]
    found += [base64.b64encode(PATIENT[start:][:12].encode()) for start in range(3)]
    found += [PATIENT.encode().hex().encode()]
    numbers = (VALUE, math.log2(VALUE + 1))
    # Four bytes could turn up by chance in ciphertext, so the value is planted in two genes.
    found += [struct.pack(form, n, n) for n in numbers for form in ("<2f", ">2f")]
    return found + [struct.pack(form, n) for n in numbers for form in ("<d", ">d")]


def plant(hospital):
    for path in hospital.data.iterdir():
        lines = path.read_text().replace("SYNTHETIC-1-0001", PATIENT).splitlines()
        if "expression" in path.name:
            for gene in (1, 2):
                cells = lines[gene].split("\t")
                lines[gene] = "\t".join([cells[0], str(VALUE), *cells[2:]])
        path.write_text("\n".join(lines))


def test_no_message_log_or_state_file_holds_a_marker(federation, monkeypatch, tmp_path):
    federation.kill()
    federation.serve("--verbose")
    north, south, west = hospitals = [federation.enrol(n) for n in ("North", "South", "West")]
    plant(north)
    federation.open_study()
    federation.open_study("left waiting", sites=2)
    sent, send = [], Connection.send

    async def recording_send(connection, message, **options):
        sent.append(bytes(message))
        await send(connection, message, **options)

    monkeypatch.setattr(Connection, "send", recording_send)
    frozen = north.site.archive(north.approve("left waiting").id).cohort()
    assert PATIENT in frozen.patient_ids
    assert np.isclose(frozen.features["expression"], VALUE, rtol=1e-9).any()
    running = [each.attend(each.approve()) for each in (south, west)]
    progress = north.run("join", "trial", "--data", north.data, "--epsilon", 1, "--yes").output
    for each in running:
        each.result(PATIENCE)
    north.run("withdraw-patients", PATIENT)
    north.run("backup", "--out", north.folder / "backup")
    north.run("export", "trial", "--out", north.folder / "model")
    federation.run("export", "trial", "--out", federation.folder / "model")

    sources = [path for each in hospitals for path in each.data.iterdir()]
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path not in sources]
    logs = [progress, north.run("audit").output, north.run("ledger").output]
    assert sum(b'"upload"' in frame for frame in sent) == 3 * 12
    assert {"ledger.sqlite", "coordinator.sqlite", "log.txt"} <= {path.name for path in files}
    for content in [*sent, *map(str.encode, logs), *(path.read_bytes() for path in files)]:
        assert not [marker for marker in spellings() if marker in content]
