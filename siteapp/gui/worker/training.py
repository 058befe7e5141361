"""The task that takes part in a study. Importing it loads torch."""

from siteapp.federation import attendance
from siteapp.gui.worker.loop import Work


def attend(work: Work, account_id: str) -> None:
    attendance.attend(work.site, account_id, work.tell, work.ask, work.stop)
