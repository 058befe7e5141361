"""Go through the synthetic demo and photograph it.

python -m scripts.make_screenshots               the pictures in docs/images
python -m scripts.make_screenshots --all FOLDER  every page in both themes, and the PDFs
"""

import tempfile
from contextlib import closing
from pathlib import Path

import click
from PySide6.QtWidgets import QApplication
from pytestqt.qt_compat import qt_api
from pytestqt.qtbot import QtBot

from siteapp.gui.theme import apply_theme
from tests.gui.officer import Officer

DOCS = Path(__file__).parents[1] / "docs" / "images"
IN_DOCS = ("review", "checks", "budget", "training", "results", "tuned")


def tour(officer: Officer, folder: Path):
    """Yields a name whenever there is something to see."""
    officer.sees("Fingerprint")
    yield "invitation"
    officer.click("Join the federation")
    officer.sees("What leaves this site")
    yield "review"
    officer.save("Save as PDF", folder / "review.pdf")
    officer.click("Continue")
    yield "files"
    officer.click("Use the synthetic cohort")
    officer.sees("Ready: ")
    yield "checks"
    for tab in ("Mapping", "Preview", "Missing values", "Distributions"):
        officer.open_tab(tab)
        yield f"checks-{tab.split()[0].lower()}"
    officer.pass_checks()
    officer.wait(lambda: officer.buttons("Join") and "Estimating" not in officer.text)
    yield "budget"
    officer.click("More options")
    yield "budget-options"
    officer.click("Join with ε")
    officer.sees("Time left")
    run = officer.session.runs.of(officer.session.studies[0].id)
    officer.wait(lambda: run.progress and run.progress.round >= 0.7 * run.progress.rounds)
    yield "training"
    officer.sees("The study has finished.")
    officer.open_tab("What was sent")
    officer.wait(lambda: officer.page.sent.rows)
    yield "sent"
    officer.click("See the results")
    officer.sees("held-out")
    yield "results"
    officer.open_tab("Tuned here")
    yield "tuned"
    officer.click("Tune on other files")
    officer.click("Use the synthetic cohort")
    officer.pass_checks(then="What happens")
    yield "tuning"
    officer.click("Tune with")
    officer.sees("These figures are exact")
    for tab in ("Features", "All measures"):
        officer.open_tab(tab)
        yield f"results-{tab.split()[-1].lower()}"
    officer.save("Privacy report", folder / "privacy-report.pdf")
    officer.click("Score patients")
    yield "model"
    officer.click("Use the tuned model")
    officer.click("Use the synthetic cohort")
    officer.click("Continue")
    officer.sees("Scored")
    yield "scores"
    for place in ("Home", "Ledger", "Audit log", "Settings", "Help"):
        officer.click(place)
        yield place.split()[0].lower()


def photograph(officer: Officer, theme: str, path: Path) -> None:
    apply_theme(theme)
    officer.qtbot.wait(250)
    officer.window.grab().save(str(path), quality=0)


@click.command()
@click.option("--all", "folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path | None) -> None:
    qt_api.set_qt_api("pyside6")
    application = QApplication([])
    (folder or DOCS).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, closing(Officer(QtBot(None), None)) as officer:
        for name in tour(officer, folder or Path(scratch)):
            if folder:
                for theme in ("dark", "light"):
                    photograph(officer, theme, folder / f"{name}-{theme}.png")
            elif name in IN_DOCS:
                photograph(officer, "light", DOCS / f"{name}.png")
    application.quit()


if __name__ == "__main__":
    main()
