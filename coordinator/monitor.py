"""What an operator watches: JSON logs, and a health check and Prometheus metrics on loopback."""

import json
import logging
from datetime import UTC, datetime
from http import HTTPStatus

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.http11 import Request, Response

from coordinator.hub import Hub
from coordinator.status import Overview, overview


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "details", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line)


def log_as_json(verbose: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines())
    # Port scanners and dropped connections are no news.
    handler.addFilter(lambda record: record.getMessage() != "opening handshake failed")
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("coordinator").setLevel(logging.DEBUG if verbose else logging.INFO)


def serve_monitor(hub: Hub, port: int) -> Server:
    def answer(connection: ServerConnection, request: Request) -> Response:
        if request.path == "/metrics":
            return connection.respond(HTTPStatus.OK, _metrics(overview(hub.store), hub.healthy))
        if request.path != "/health":
            return connection.respond(HTTPStatus.NOT_FOUND, "Try /health or /metrics.\n")
        if hub.healthy:
            return connection.respond(HTTPStatus.OK, "ok\n")
        return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "can't write to disk\n")

    return serve(ServerConnection.wait_closed, "127.0.0.1", port, process_request=answer)


def _metrics(now: Overview, healthy: bool) -> str:
    # Names hold no quotes or backslashes, so they need no escaping.
    studies = {f'{{study="{study.name}"}}': study for study in now.studies}
    gauges: dict[str, dict[str, int]] = {
        "healthy": {"": int(healthy)},
        "sites_enrolled": {"": sum(not site.revoked for site in now.sites)},
        "sites_connected": {"": sum(site.connected for site in now.sites)},
        "study_status": {f'{{study="{s.name}",status="{s.status}"}}': 1 for s in now.studies},
        "study_sites": {label: len(study.sites) for label, study in studies.items()},
        "study_sites_awaited": {label: len(study.waiting_for) for label, study in studies.items()},
        "study_rounds_planned": {label: study.rounds for label, study in studies.items()},
        "study_rounds_trained": {label: study.rounds_trained for label, study in studies.items()},
    }
    lines = []
    for name, samples in gauges.items():
        lines.append(f"# TYPE cohortium_{name} gauge")
        lines += [f"cohortium_{name}{labels} {value}" for labels, value in samples.items()]
    return "\n".join(lines) + "\n"
