"""A figure beside its baseline and its target, and the table of them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    """Times are in seconds. A row has one target at most, and with no `figure` its `note` says why.

    `faster` is how many times as fast as the baseline it should be, and `within` how many times the baseline's time it
    may take. `under` and `at_least` bound the figure itself.
    """

    what: str
    figure: float | None = None
    against: str = ""
    baseline: float | None = None
    unit: str = "s"
    faster: float | None = None
    within: float | None = None
    under: float | None = None
    at_least: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        if self.figure is None or self.baseline is None:
            return None
        return self.figure / self.baseline if self.within else self.baseline / self.figure

    @property
    def met(self) -> bool | None:
        judged = self.figure if self.baseline is None else self.ratio
        least, most = self.faster or self.at_least, self.within or self.under
        if judged is None:
            return None
        return judged >= least if least else judged <= most if most else None

    def fields(self) -> dict[str, Any]:
        every = asdict(self) | {"ratio": self.ratio, "met": self.met}
        return {name: value for name, value in every.items() if value not in (None, "")}

    def cells(self) -> tuple[str, ...]:
        if self.figure is None:
            return self.what, "not measured", self.note, "", "", ""
        baseline = "" if self.baseline is None else f"{self.against}: {self._amount(self.baseline)}"
        ratio = "" if self.ratio is None else f"{self.ratio:.2f}x {'its time' if self.within else 'as fast'}"
        met = {True: "yes", False: "no", None: ""}[self.met]
        return self.what, self._amount(self.figure), baseline, ratio, self._target(), met

    def _target(self) -> str:
        if self.faster:
            return f"{self.faster:g}x"
        if self.within:
            return f"at most {self.within:g}x"
        if self.under:
            return f"under {self.under:g} {self.unit}"
        return f"{self.at_least:g} {self.unit}" if self.at_least else ""

    def _amount(self, value: float) -> str:
        if self.unit != "s":
            return f"{round(value, 1):g} {self.unit}"
        return f"{value:.2f} s" if value >= 0.9995 else f"{value * 1000:.3g} ms"


def table(rows: Sequence[Row]) -> str:
    """Markdown, with the columns aligned so that it also reads in a terminal."""
    head, *body = [("What", "Figure", "Baseline", "Ratio", "Target", "Met"), *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(head, *body, strict=True)]
    lines = [head, tuple("-" * width for width in widths), *body]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
