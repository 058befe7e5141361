"""Fills in the files under templates/."""

from pathlib import Path

import jinja2

from installer.project import PROJECT, PYTHON_VERSION, VERSION

TEMPLATES = Path(__file__).with_name("templates")
_JINJA = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    undefined=jinja2.StrictUndefined,
    keep_trailing_newline=True,
    trim_blocks=True,
)
_JINJA.globals.update(version=VERSION, summary=PROJECT["description"], python=PYTHON_VERSION)


def render(template: str, destination: Path, **values: object) -> Path:
    """A script is made executable."""
    text = _JINJA.get_template(template).render(values)
    destination.parent.mkdir(parents=True, exist_ok=True)
    destination.write_text(text, "utf-8")
    destination.chmod(0o755 if text.startswith("#!") else 0o644)
    return destination
