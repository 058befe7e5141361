"""Names the worker's tasks for the window, without importing the engine that they use.

The type checker sees the real functions; at run time `tasks.files.check` is only its name.
"""

from typing import TYPE_CHECKING

__all__ = ["demo", "files", "models", "rehearsal", "site", "support", "training"]


class _Names:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, function: str) -> str:
        return f"{__package__}.{self._module}:{function}"


if TYPE_CHECKING:
    from siteapp.gui.worker import demo, files, models, rehearsal, site, support, training
else:
    demo, files, models, rehearsal, site, support, training = map(_Names, __all__)
