"""Lays out a document, and saves it as a PDF."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from importlib.metadata import version
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF
from PySide6.QtGui import QPageLayout, QPageSize, QPdfWriter, QTextDocument

from siteapp.gui.bridge import Job
from siteapp.gui.session import Session
from siteapp.gui.text import tr
from siteapp.gui.worker import tasks

_STYLE = """
body { color: #18232e; font-size: 9pt; }
h1 { color: #12293d; margin-bottom: 4px; }
h3 { color: #0f66a8; margin: 12px 0 4px 0; }
table { margin-top: 4px; }
p, ul { margin-top: 3px; margin-bottom: 3px; }
td, th { padding: 2px 12px 2px 0; }
th, .name { color: #566472; font-weight: normal; }
.synthetic { background: #fcf0d8; color: #7a4a00; font-weight: bold; }
"""


class Document:
    """Everything given to it is text, never markup."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.parts: list[str] = []

    def section(self, heading: str, *paragraphs: str) -> "Document":
        self.parts.append(f"<h3>{escape(heading)}</h3>")
        return self.text(*paragraphs)

    def text(self, *paragraphs: str) -> "Document":
        self.parts += [f"<p>{escape(paragraph)}</p>" for paragraph in paragraphs]
        return self

    def bullets(self, lines: Iterable[str]) -> "Document":
        self.parts.append(f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>")
        return self

    def facts(self, pairs: Iterable[tuple[str, str]], gap: int = 0) -> "Document":
        rows = "".join(
            f'<tr><td class="name" width="24%">{escape(name)}</td><td>{escape(value)}</td></tr>'
            for name, value in pairs
        )
        self.parts.append(f'<table width="100%" cellspacing="{gap}">{rows}</table>')
        return self

    def blanks(self, names: Iterable[str]) -> "Document":
        return self.facts(((name, "_" * 60) for name in names), gap=9)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> "Document":
        titles = "".join(f'<th align="left">{escape(title)}</th>' for title in header)
        lines = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows)
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        self.parts.append(
            f'<table width="100%" cellspacing="0"><thead><tr>{titles}</tr></thead>{body}</table>'
        )
        return self


def save_pdf(session: Session, document: Document, path: Path) -> Job[None]:
    made = tr("Made by Cohortium {} on {:%Y-%m-%d at %H:%M %Z}.")
    made = made.format(version("cohortium"), datetime.now().astimezone())
    parts = [f'<h1>{escape(document.title)}</h1><p class="name">{escape(made)}</p>']
    if session.is_demo:
        synthetic = tr("Demo: every patient is synthetic.")
        parts.append(f'<p class="synthetic">{escape(synthetic)}</p>')
    text = QTextDocument()
    text.setDefaultStyleSheet(_STYLE)
    text.setIndentWidth(14)
    text.setHtml(f"<body>{''.join([*parts, *document.parts])}</body>")
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(document.title)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(0, 0, 0, 0), QPageLayout.Unit.Millimeter)
    text.print_(writer)
    return session.worker.call(tasks.site.save_file, path, bytes(buffer.data().data()))
