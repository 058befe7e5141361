"""One window a site: two would take each other's studies over."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QCoreApplication
from PySide6.QtNetwork import QLocalServer, QLocalSocket

_PATIENCE_MS = 2000


def claim_site(home: Path, invitation: Path | None, summon: Callable[[Path | None], None]) -> bool:
    """False if the site already has a window, which is then given the invitation."""
    name = f"cohortium-{hashlib.sha256(os.fsencode(home.resolve())).hexdigest()[:16]}"
    caller = QLocalSocket()
    caller.connectToServer(name)
    if caller.waitForConnected(_PATIENCE_MS):
        caller.write(os.fsencode(invitation.resolve() if invitation else "") + b"\n")
        caller.waitForBytesWritten(_PATIENCE_MS)
        return False
    server = QLocalServer(QCoreApplication.instance())

    def answer() -> None:
        other = server.nextPendingConnection()
        if other.canReadLine() or other.waitForReadyRead(_PATIENCE_MS):
            path = os.fsdecode(bytes(other.readLine().data()).removesuffix(b"\n"))
            summon(Path(path) if path else None)
        other.deleteLater()

    server.newConnection.connect(answer)
    server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
    # A window that was killed leaves its socket behind.
    QLocalServer.removeServer(name)
    server.listen(name)
    return True
