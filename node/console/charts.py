"""The geometry of the plots, which templates draw as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

WIDTH, HEIGHT = 480, 150


@dataclass(frozen=True)
class Axes:
    """Evenly spaced slots across, and from zero to `top` upwards."""

    slots: int
    top: float
    width: float = WIDTH
    height: float = HEIGHT

    @classmethod
    def fitting(cls, values: Sequence[float | None], least: float) -> "Axes":
        """The top is a round number, and so is its half."""
        highest = max(least, *(value or 0 for value in values))
        unit = 10 ** floor(log10(highest))
        return cls(len(values), next(unit * step for step in (1, 2, 4, 6, 8, 10) if unit * step >= highest))

    @property
    def pitch(self) -> float:
        return self.width / self.slots

    @property
    def ticks(self) -> tuple[float, ...]:
        return 0, self.top / 2, self.top

    def x(self, slot: int) -> float:
        return round((slot + 0.5) * self.pitch, 1)

    def y(self, value: float) -> float:
        return round(self.height * (1 - value / self.top), 1)

    def line(self, values: Sequence[float | None]) -> str:
        """An SVG path that breaks where a value is missing. With round caps, a lone value shows as a dot."""
        pairs = enumerate(zip([None, *values], values, strict=False))
        return "".join(
            f"{'M' if before is None else 'L'}{self.x(slot)} {self.y(value)}h0"
            for slot, (before, value) in pairs
            if value is not None
        )
