"""Readers for the public image sets. Each set is a folder with its publisher's files and an `index.csv`."""

import csv
import json
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from models.arrays import Image, Points
from models.data.example import ABSENT, Example, Organ, Split, outlined
from models.errors import ModelError
from models.geometry import area, rings_of

LIVER_AUL = "liver-aul"
KIDNEY_NORMAL = "kidney-normal"
ABDOMEN_HEALTHY = "abdomen-healthy"
OTHER_ANATOMY = "other-anatomy"

OWN_LABELS = Path(__file__).parent
KIDNEY_SIZE = (700, 512)  # the publisher squeezed these frames to 512 x 512
MASK_COLOURS = {"liver": (100, 0, 100), "kidney": (0, 255, 255)}  # blue, green, red

Row = dict[str, str]


def read_set(data: Path, source: str, split: Split) -> list[Example]:
    return list(READERS[source](data / source, read_index(data / source, split)))


def read_index(folder: Path, split: Split) -> list[Row]:
    if not (folder / "index.csv").is_file():
        raise ModelError(f"{folder / 'index.csv'} is missing: give --data the folder that holds the image sets.")
    return [row for row in _rows(folder / "index.csv") if row["split"] == split]


@cache
def read_image(path: Path, size: tuple[int, int] | None = None) -> Image:
    pixels = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise ModelError(f"{path} is listed in its set's index.csv but can't be read as an image.")
    return pixels if size is None else cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)


def _rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _views(labels: str, organ: str) -> dict[str, Organ]:
    return {row["file"]: Organ(row[organ] == "1") for row in _rows(OWN_LABELS / labels) if row[organ]}


def _liver_aul(folder: Path, rows: list[Row]) -> Iterator[Example]:
    kidneys = _views("liver_views.csv", "kidney")
    for row in rows:
        image = folder / row["file"]
        files = (
            image.parents[1] / "segmentation" / part / f"{image.stem}.json" for part in ("outline", "liver", "mass")
        )
        scan, liver, mass = (np.array(_json(file), float) if file.exists() else None for file in files)
        yield Example(
            LIVER_AUL,
            row["file"],
            row["group"],
            partial(read_image, image),
            scan=None if liver is None else scan,  # where the liver's polygon is missing, this one may be the liver's
            liver=Organ(True, liver),
            kidney=kidneys.get(row["file"], Organ()),
            masses=() if mass is None else (mass,),
            malignant=None if row["class"] == "normal" else row["class"] == "malignant",
            healthy=row["class"] == "normal",
            grade=row["class"],
        )


def _kidney_normal(folder: Path, rows: list[Row]) -> Iterator[Example]:
    outlines = {
        name: np.array(ring) * KIDNEY_SIZE / 512 for name, ring in _json(OWN_LABELS / "kidney_outlines.json").items()
    }
    livers = _views("kidney_views.csv", "liver")
    dilated = {row["file"] for row in _rows(OWN_LABELS / "dilated_kidneys.csv")}
    for row in rows:
        yield Example(
            KIDNEY_NORMAL,
            row["file"],
            row["group"],
            partial(read_image, folder / row["file"], KIDNEY_SIZE),
            liver=ABSENT if row["liver_or_spleen_in_view"] == "0" else livers.get(row["file"], Organ()),
            kidney=outlined(outlines.get(row["file"]), ABSENT if row["grade"] == "none" else Organ()),
            healthy=not row["note"] and row["file"] not in dilated,
            grade=row["grade"],
        )


def _abdomen_healthy(folder: Path, rows: list[Row]) -> Iterator[Example]:
    views = {organ: _views("abdomen_views.csv", organ) for organ in MASK_COLOURS}
    outlines = _json(OWN_LABELS / "abdomen_outlines.json")

    def organ(row: Row, name: str) -> Organ:
        if row["mask"]:
            return outlined(_coloured_part(folder / row["mask"], MASK_COLOURS[name]))
        if row["file"] in outlines[name]:
            return outlined(np.array(outlines[name][row["file"]], float))
        return views[name].get(row["file"], Organ())

    for row in rows:
        yield Example(
            ABDOMEN_HEALTHY,
            row["file"],
            row["group"],
            partial(read_image, folder / row["file"]),
            liver=organ(row, "liver"),
            kidney=organ(row, "kidney"),
            healthy=True,
            grade="masked" if row["mask"] else "",
        )


def _coloured_part(mask: Path, colour: tuple[int, int, int]) -> Points | None:
    painted = cv2.inRange(np.asarray(cv2.imread(str(mask))), np.array(colour) - 10, np.array(colour) + 10)
    return max(rings_of(painted), key=area, default=None)


def _other_anatomy(folder: Path, rows: list[Row]) -> Iterator[Example]:
    for row in rows:
        yield Example(OTHER_ANATOMY, row["file"], row["file"], partial(read_image, folder / row["file"]))


READERS: dict[str, Callable[[Path, list[Row]], Iterator[Example]]] = {
    LIVER_AUL: _liver_aul,
    KIDNEY_NORMAL: _kidney_normal,
    ABDOMEN_HEALTHY: _abdomen_healthy,
    OTHER_ANATOMY: _other_anatomy,
}
