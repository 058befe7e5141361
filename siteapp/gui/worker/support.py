"""Tasks that describe this computer."""

import io
import json
import platform
import zipfile
from importlib.metadata import distributions
from pathlib import Path

from coordinator.contract.files import write_file
from siteapp.gui.worker.loop import Work
from siteapp.learning.graphics import Graphics, examine_graphics


def graphics(work: Work) -> Graphics:
    return examine_graphics(allow_gpu=True)


def bundle(work: Work, log: Path, path: Path) -> None:
    """It lists what goes in, so that nothing about a patient can."""
    site = work.site
    settings, ledger = site.settings(), site.ledger.summary()
    facts = {
        "system": platform.platform(),
        "python": platform.python_version(),
        "packages": {each.name: each.version for each in distributions()},
        "proxy": settings.proxy.rpartition("@")[2] or "system",
        "allow_gpu": settings.allow_gpu,
        "device": graphics(work).text,
        "ledger_out_of_date": ledger.out_of_date,
        "federations": [
            {"host": each.host, "port": each.port, "expires": each.certificate_expires.isoformat()}
            for each in site.federations()
        ],
        "studies": [
            {"name": line.name, "sha256": line.sha256, "state": line.state, "rounds": line.rounds}
            for line in ledger.studies
        ],
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("about.json", json.dumps(facts, indent=2))
        for file in log.parent.glob(f"{log.name}*"):
            archive.write(file, file.name)
    write_file(path, content.getvalue())
