"""How a model did on a site's own patients. Light enough for the window to import."""

from msgspec import Struct


class Results(Struct, frozen=True, kw_only=True):
    """Exact, so it stays on the workstation."""

    training_patients: int
    held_out_patients: int
    auroc: float | None

    def describe(self) -> str:
        if self.auroc is None:
            return "Too few patients were held out here to judge the model."
        return f"AUROC on this site's {self.held_out_patients} held-out patients: {self.auroc:.2f}."
