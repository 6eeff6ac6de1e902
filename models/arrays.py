"""Names for the arrays that the models pass around."""

from typing import Any

from numpy.typing import NDArray

Points = NDArray[Any]
"""Floats of shape (N, 2): `(x, y)` with `(0, 0)` at the top-left corner of the top-left pixel."""

Image = NDArray[Any]
"""Rows by columns."""

PixelSize = tuple[float, float]
"""A pixel's width and height in one unit. Lengths and angles are only true in that unit."""

SQUARE: PixelSize = (1.0, 1.0)
