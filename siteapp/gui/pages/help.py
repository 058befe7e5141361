"""The manual, which needs no network."""

from functools import partial
from pathlib import Path

from PySide6.QtGui import QTextBlockFormat, QTextCursor
from PySide6.QtWidgets import QTextBrowser

from siteapp.gui.session import Session
from siteapp.gui.text import RESOURCES, tr
from siteapp.gui.widgets.layouts import add
from siteapp.gui.widgets.page import Page, Tabs


class HelpPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(tr("Help"), tr("Cohortium is for research. It is not a medical device."))
        topics = {
            tr("A study"): "study",
            tr("Your files"): "files",
            tr("Privacy"): "privacy",
            tr("Results"): "results",
            tr("Problems"): "problems",
            tr("Keyboard"): "keyboard",
        }
        views = {
            title: partial(_topic, title, RESOURCES / "help" / f"{name}.md")
            for title, name in topics.items()
        }
        add(self.body, (Tabs(tr("Help topics"), views), 1))


def _topic(title: str, path: Path) -> QTextBrowser:
    browser = QTextBrowser()
    browser.setAccessibleName(title)
    browser.setOpenLinks(False)
    browser.document().setDocumentMargin(18)
    browser.document().setIndentWidth(24)
    browser.setMarkdown(path.read_text("utf-8"))
    # Qt sets Markdown solid, with no space around headings.
    block = browser.document().begin()
    while block.isValid():
        spacing = QTextBlockFormat()
        spacing.setTopMargin(16 if block.blockFormat().headingLevel() and block.position() else 2)
        spacing.setBottomMargin(4)
        QTextCursor(block).mergeBlockFormat(spacing)
        block = block.next()
    return browser
