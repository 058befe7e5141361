import subprocess
import sys

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocument
from PySide6.QtWidgets import QApplication

from siteapp.gui import documents
from siteapp.gui.instance import claim_site
from siteapp.gui.widgets.table import Table
from siteapp.gui.worker import tasks
from siteapp.gui.worker.loop import Outbox
from siteapp.gui.worker.protocol import Reply
from tests.gui.habits import faults_of

MARKUP = "<b>Bold</b> & <img src='x'>"


def plain(document):
    text = QTextDocument()
    text.setHtml("".join(document.parts))
    return text.toPlainText()


def test_the_keyboard_alone_reaches_the_files(officer, qtbot):
    def press(text):
        officer.wait(lambda: officer.buttons(text))
        for _ in range(30):
            qtbot.keyClick(officer.window.windowHandle(), Qt.Key.Key_Tab)
            if QApplication.focusWidget() in officer.buttons(text):
                break
        qtbot.keyClick(officer.window.windowHandle(), Qt.Key.Key_Return)

    with qtbot.waitActive(officer.window):
        officer.window.activateWindow()
    press("Review")
    officer.sees("What leaves this site")
    keys = officer.window.windowHandle()
    qtbot.keyClick(keys, Qt.Key.Key_Return, Qt.KeyboardModifier.ControlModifier)
    officer.sees("Drop a folder")
    qtbot.keyClick(keys, Qt.Key.Key_F1)
    officer.sees("not a medical device")
    for topic in ("Your files", "Privacy", "Results", "Problems", "Keyboard"):
        officer.open_tab(topic)
        assert len(officer.field(topic).toPlainText()) > 200


def test_a_leads_words_stay_text_on_the_page_and_in_the_documents(federation, open_window):
    study = federation.open_study(sites=2, title=MARKUP, lead=MARKUP)
    hospital, other = federation.enrol("Ours"), federation.enrol("Theirs")
    account = hospital.approve(epsilon=2)
    for run in (hospital.attend(account), other.attend(other.approve())):
        run.result()
    officer = open_window(hospital.home)
    officer.unlock()
    officer.click("Results")
    officer.click("1  Study")
    officer.sees("What leaves this site")
    assert officer.text.count(MARKUP) == 2 and faults_of(officer) == []

    found = []
    officer.session.worker.call(tasks.site.evidence, account.id).then(found.append)
    [evidence] = officer.wait(lambda: found)
    review = plain(documents.study_review(study, evidence.federation, ["Ours", "Theirs"]))
    report = plain(documents.privacy_report(evidence))
    for text in (review, report):
        assert text.count(MARKUP) == 2 and "Theirs" in text
        assert study.digest in text.replace(" ", "")
    assert "Date and signature" in review
    assert hospital.json("audit")["head"] in report.replace(" ", "")
    assert "ε = 2, δ = 1e-05" in report and "Number of releases: 12." in report
    assert "SYNTHETIC" not in report

    officer.click("Home")
    officer.click("Leave")
    officer.type("Reason", "The consortium has ended")
    officer.click("Leave")
    officer.sees("A federation that this site has left")
    officer.click("Results")
    officer.click("5  Training")
    officer.save("Privacy report", hospital.folder / "report.pdf")
    assert hospital.site.federations() == []


def test_a_cells_tooltip_is_not_markup(qtbot):
    table = Table("cells")
    qtbot.addWidget(table)
    table.display(["id"], [[MARKUP]])
    tip = QTextDocument()
    tip.setHtml(table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole))
    assert tip.toPlainText() == MARKUP


def test_only_the_latest_news_is_sent_and_before_the_result():
    class Pipe(list):
        send = list.append

    outbox = Outbox(pipe := Pipe())
    for round_ in range(1000):
        outbox.post(7, round_)
    outbox.send(done := Reply(7, "done", None))
    assert pipe == [Reply(7, "news", 999), done]


def test_a_second_start_hands_its_invitation_to_the_first(qtbot, tmp_path, monkeypatch):
    summoned, invitation = [], tmp_path / "größe.cohortium"
    monkeypatch.setenv("COHORTIUM_HOME", str(tmp_path))
    assert claim_site(tmp_path, None, summoned.append)
    start = (
        "import pathlib, sys; from siteapp.gui.app import run_app;"
        "sys.exit(run_app(pathlib.Path(sys.argv[1]), demo=False))"
    )
    with subprocess.Popen([sys.executable, "-c", start, invitation]) as second:
        try:
            qtbot.waitUntil(lambda: bool(summoned) and second.poll() is not None, timeout=120_000)
        finally:
            second.kill()
    assert (second.returncode, summoned) == (0, [invitation.resolve()])
