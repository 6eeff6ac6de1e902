"""Real cysts: the hepatic ones among `liver-aul`'s benign masses, and a site's own, measured with calipers alone."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from models.arrays import Points
from models.data.example import Example, Organ, Split
from models.data.sets import LIVER_AUL, OWN_LABELS, Row, read_image, read_index, read_set
from models.errors import ModelError
from models.geometry import length

CYST_CALIPERS = "cyst-calipers"
ENDS = ("x1", "y1", "x2", "y2")
LEAST_PIXELS = 4


def read_hepatic_cysts(data: Path, split: Split) -> list[Example]:
    """Which masses are cysts is model-labelled. Their outlines are the radiologists'."""
    chosen = (OWN_LABELS / "hepatic_cysts.csv").read_text(encoding="utf-8").split()
    return [replace(one, masses=(), cysts=one.masses) for one in read_set(data, LIVER_AUL, split) if one.name in chosen]


def read_measured_cysts(data: Path, split: Split) -> list[Example]:
    """One example for each row, which is one cyst. No such set is public, so its folder may be absent."""
    folder = data / CYST_CALIPERS
    return [
        Example(
            CYST_CALIPERS,
            row["file"],
            row.get("group") or row["file"],
            partial(read_image, folder / row["file"]),
            kidney=Organ(in_view=True),
            cyst_calipers=(_pair(row, folder),),
        )
        for row in (read_index(folder, split) if folder.is_dir() else [])
    ]


def _pair(row: Row, folder: Path) -> Points:
    fault = f"{folder / 'index.csv'} needs two points in {', '.join(ENDS)} for {row['file']}, in pixels."
    try:
        pair = np.array([float(row[column]) for column in ENDS]).reshape(2, 2)
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(fault) from error
    if not LEAST_PIXELS <= length(pair) < np.inf:
        raise ModelError(fault)
    return pair
