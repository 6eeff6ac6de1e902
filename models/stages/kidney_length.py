"""A kidney's pole-to-pole length, given only on a view where it means that."""

from models.arrays import SQUARE, PixelSize, Points
from models.findings import KIDNEY, LENGTH, Caliper
from models.geometry import depth_inside, length, long_axis, short_axis
from models.stages.frame import Reading
from models.stages.outlines import caliper

LEAST_ELONGATION = 1.7
"""Length over width. A rounder kidney is cut across or obliquely, and would measure short."""
POLE_CLEARANCE = 0.02
"""Of the length, between each pole and the scan's edge."""


def elongation(ring: Points, pixel_size: PixelSize = SQUARE) -> float:
    axis = long_axis(ring, pixel_size)
    return length(axis, pixel_size) / length(short_axis(ring, axis, pixel_size), pixel_size)


def kidney_length(reading: Reading) -> tuple[Caliper, ...]:
    parts, size = reading.organ(KIDNEY), reading.pane.pixel_size
    if len(parts) != 1:
        return ()
    axis = long_axis(parts[0], size)
    long, short = length(axis, size), length(short_axis(parts[0], axis, size), size)
    poles_in_view = all(depth_inside(reading.scan * size, pole * size) > POLE_CLEARANCE * long for pole in axis)
    return (caliper(LENGTH, axis, reading.pane),) if poles_in_view and long >= LEAST_ELONGATION * short else ()
