"""The task that keeps the practice federation running."""

from siteapp.demo import demo_federation
from siteapp.gui.worker.loop import Work


def host(work: Work) -> None:
    with demo_federation() as site:
        work.tell(site)
        work.stop.wait()
