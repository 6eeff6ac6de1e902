"""What a scanner draws round and over its picture. The public frames have it blacked out; a hospital's do not."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

from models.simulation.shapes import Image, Ring

T = TypeVar("T")

_SETTINGS = (
    "FR 24Hz",
    "MI 1.2",
    "TIs 0.4",
    "Gn 58",
    "DR 65",
    "C5-2",
    "3.5MHz",
    "D 16.0",
    "Map F",
    "2D",
    "THI",
    "P 90%",
)
_BANNER = ("GENERAL HOSPITAL", "ID 0048213", "12/03/2021", "10:42:17", "Abdomen", "PHANTOM", "RADIOLOGY", "ABD GEN")
_LABELS = ("LIVER", "RT KIDNEY", "LT KIDNEY SAG", "RT LOBE TRV", "LONG", "RK", "LK", "GB", "SPLEEN", "Liver Long")
_FONTS = (cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_TRIPLEX)


def in_screen(pixels: Image, scan_outline: Ring, rng: np.random.Generator) -> tuple[Image, tuple[int, int]]:
    """The frame set into a random scanner's screen, and the `(dx, dy)` at which its corner now lies."""
    rows, columns = pixels.shape
    margins = rng.random(4) * [0.16 * rows, 0.16 * rows, 0.15 * columns, 0.2 * columns] * (rng.random() < 0.7)
    top, bottom, left, right = margins.astype(int).tolist()
    frame = cv2.copyMakeBorder(pixels, top, bottom, left, right, cv2.BORDER_CONSTANT, value=0)
    scan = np.rint(scan_outline + np.array([left - 0.5, top - 0.5])).astype(np.int32)
    background = int(rng.integers(8, 45)) if rng.random() < 0.25 else 0
    screen = _Screen(np.maximum(frame, background), rng)
    for chance, draw in (
        (0.8, screen.banner),
        (0.85, screen.settings),
        (0.5, screen.settings),
        (0.8, screen.ruler),
        (0.6, screen.grey_bar),
        (0.4, screen.body_marker),
        (0.3, screen.soft_keys),
    ):
        if rng.random() < chance:
            draw()
    if rng.random() < 0.25:
        screen.thumbnails(pixels)
    scanned = np.zeros_like(frame)
    cv2.fillPoly(scanned, [scan], 255)
    cv2.copyTo(frame, scanned, screen.pixels)
    if rng.random() < 0.3:
        x, y, width, height = cv2.boundingRect(scan)
        screen.text(screen.pick(_LABELS), x + width * rng.uniform(0.1, 0.7), y + height * rng.uniform(0.65, 1), 1.3)
    return screen.pixels, (left, top)


def with_calipers(pixels: Image, pairs: Iterable[ArrayLike], rng: np.random.Generator) -> Image:
    """A copy with a sonographer's calipers on each pair of `[x, y]` points."""
    screen = _Screen(pixels.copy(), rng)
    arm = max(round(screen.line * rng.uniform(0.25, 0.45)), 3)
    dotted, numbered, spacing = rng.random() < 0.5, rng.random() < 0.7, arm * rng.uniform(1, 2.2)
    thickness = 2 if arm > 5 and rng.random() < 0.4 else 1
    for number, pair in enumerate(pairs, 1):
        ends = np.floor(np.asarray(pair, float))
        strokes = ((arm, 0), (0, arm)) if rng.random() < 0.7 else ((arm - 1, arm - 1), (arm - 1, 1 - arm))
        for x, y in ends.astype(int).tolist():
            for dx, dy in strokes:
                cv2.line(screen.pixels, (x - dx, y - dy), (x + dx, y + dy), screen.ink, thickness)
        if dotted:
            for x, y in np.linspace(ends[0], ends[1], int(np.linalg.norm(ends[1] - ends[0]) / spacing) + 2).tolist():
                screen.box(x, y, thickness, thickness, screen.ink)
        if numbered:
            x, y = ends[rng.integers(2)]
            screen.text(str(number), x + arm + 1, y + rng.choice([-arm, 2 * arm]), 0.85)
    return screen.pixels


class _Screen:
    """Draws on `pixels` in one scanner's style. `line` is the height of a line of text."""

    def __init__(self, pixels: Image, rng: np.random.Generator) -> None:
        self.pixels, self.rng = pixels, rng
        self.rows, self.columns = pixels.shape
        self.line = max(round(self.rows * rng.uniform(0.022, 0.036)), 8)
        self.ink, self.font = int(rng.integers(175, 256)), self.pick(_FONTS)

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def text(self, words: str, x: float, y: float, size: float = 1.0) -> None:
        scale = round(self.line * size) / 36
        cv2.putText(self.pixels, words, (int(x), int(y)), self.font, scale, self.ink, 1, cv2.LINE_AA)

    def box(self, x: float, y: float, width: float, height: float, grey: int, thickness: int = cv2.FILLED) -> None:
        cv2.rectangle(self.pixels, (int(x), int(y), max(int(width), 1), max(int(height), 1)), grey, thickness)

    def near_side(self, width: float) -> float:
        """The x at which something of this width sits near the left or right edge."""
        gap = float(self.columns * self.rng.uniform(0.005, 0.08))
        return self.pick((gap, self.columns - gap - width))

    def banner(self) -> None:
        lines = int(self.rng.integers(1, 3))
        if self.rng.random() < 0.7:
            self.box(0, 0, self.columns, (lines + 0.6) * self.line, int(self.rng.integers(25, 130)))
        for line in range(1, lines + 1):
            for place in (0.02, 0.3, 0.58, 0.8):
                self.text(self.pick(_BANNER), self.columns * place, line * self.line)

    def settings(self) -> None:
        x, y = self.near_side(4 * self.line), self.rows * self.rng.uniform(0.1, 0.5)
        for line in range(self.rng.integers(3, 11)):
            self.text(self.pick(_SETTINGS), x, y + line * self.line)

    def ruler(self) -> None:
        """Depth ticks, their numbers and the focus mark."""
        x, top, ticks = self.near_side(2 * self.line), self.rows * 0.1, int(self.rng.integers(10, 22))
        for tick in range(ticks):
            y = top + tick * 0.82 * self.rows / ticks
            self.box(x, y, self.line * (0.25 if tick % 5 else 0.55), 2, self.ink)
            if tick % 5 == 0:
                self.text(str(tick), x + 0.7 * self.line, y + 0.3 * self.line)
        focus = np.array([[0, 0], [-0.6, -0.35], [-0.6, 0.35]]) * self.line + (
            x,
            self.rows * self.rng.uniform(0.3, 0.7),
        )
        cv2.fillPoly(self.pixels, [focus.astype(np.int32)], self.ink)

    def grey_bar(self) -> None:
        x, y = max(int(self.near_side(self.line)), 0), int(self.rows * self.rng.uniform(0.1, 0.4))
        bar = self.pixels[y : y + int(self.rows * self.rng.uniform(0.2, 0.45)), x : x + self.line]
        bar[:] = np.linspace(255, 0, len(bar))[:, None]

    def body_marker(self) -> None:
        """A torso, with the probe's place on it."""
        size = self.line * self.rng.uniform(3, 5)
        corner = (self.near_side(size), self.rows * self.rng.uniform(0.85, 0.98) - size)
        flank = np.array([[0.05, 0], [0.17, 0.25], [0.2, 0.55], [0.08, 1]])
        ribs, groin = [[0.28, 0.4], [0.5, 0.12], [0.72, 0.4]], [[0.25, 0.75], [0.5, 0.98], [0.75, 0.75]]
        strokes = [flank, flank * (-1, 1) + (1, 0), ribs, groin, self.rng.uniform(0.2, 0.6, (2, 2))]
        curves = [(np.asarray(stroke) * size + corner).astype(np.int32) for stroke in strokes]
        cv2.polylines(self.pixels, curves, False, self.ink, self.pick((1, 2)))

    def soft_keys(self) -> None:
        keys, grey = int(self.rng.integers(4, 8)), int(self.rng.integers(35, 120))
        for x in np.arange(keys) * self.columns / keys:
            self.box(x + 3, self.rows - 1.8 * self.line, self.columns / keys - 6, 1.6 * self.line, grey)
            self.text(self.pick(_SETTINGS), x + self.line, self.rows - 0.7 * self.line)

    def thumbnails(self, picture: Image) -> None:
        """Earlier pictures of the study, which look like anatomy and must not be measured."""
        width, height = max(self.columns // 10, 1), max(self.rows // 10, 1)
        small = cv2.resize(picture, (width, height))
        x = self.pick((0, self.columns - width))
        for slot in range(1, self.rng.integers(3, 8)):
            self.pixels[slot * height : (slot + 1) * height, x : x + width] = small[:, :: self.pick((1, -1))]
            self.box(x, slot * height, width, height, self.ink // 2, 1)
