"""Reading a site's folder: its images, and the labels in `labels.csv`, COCO files, SRs and SEGs."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import cast, get_args

import cv2
import numpy as np

from models.data.example import Split
from node.errors import NodeError
from node.images.encodings import SOP_CLASSES
from node.images.errors import OutOfScope, UnreadableImage
from node.images.frames import open_image
from node.images.header import is_dicom, read_header, text
from node.images.wrap import wrap_frames
from node.spreadsheet import read_table
from ops.site.coco import Coco
from ops.site.dicom import is_unchecked_output, read_drawings
from ops.site.labelled import Labelled, split_of
from ops.site.terms import LabelFault, Mark, term_among, written_term

LABELS, LABS = "labels.csv", "labs.csv"
_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
_CALLS = {"malignant": True, "benign": False}


@dataclass(frozen=True)
class Site:
    """`images` are the sound ones, each with its split. `faults` are by file."""

    folder: Path
    images: list[Labelled]
    faults: dict[str, list[str]]

    def of(self, split: Split) -> list[Labelled]:
        return [image for image in self.images if image.split == split]


def read_site(folder: Path, scratch: Path) -> Site:
    """A plain picture is wrapped as DICOM in `scratch`, so that it takes the served path like any other."""
    reader = _Reader(folder, scratch)
    reader.read()
    images = [image for image in reader.opened.values() if image.terms and image.name not in reader.faults]
    if not (images or reader.faults):
        raise NodeError(f"{folder} holds no labelled image: it needs a {LABELS}, COCO JSON, an SR or a SEG.")
    return Site(folder, images, dict(sorted(reader.faults.items())))


@dataclass
class _Reader:
    folder: Path
    scratch: Path
    faults: dict[str, list[str]] = field(default_factory=dict)
    opened: dict[Path, Labelled] = field(default_factory=dict)
    by_stem: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    by_uid: dict[str, Path] = field(default_factory=dict)

    def read(self) -> None:
        files = sorted(path for path in self.folder.rglob("*") if path.is_file() and not path.name.startswith("."))
        drawn = []
        for path in files:
            with self._blaming(path):
                header = read_header(path) if is_dicom(path) else None
                if header and text(header, "SOPClassUID") in SOP_CLASSES:
                    self.by_uid.setdefault(text(header, "SOPInstanceUID"), path)
                elif header and text(header, "Modality") in ("SR", "SEG") and not is_unchecked_output(header):
                    drawn.append(path)
                if header or path.suffix.lower() in _PICTURES:
                    self.by_stem[path.stem].append(path)
        if (self.folder / LABELS).exists():
            self._read_table(self.folder / LABELS)
        for path in [path for path in files if path.suffix.lower() == ".json"] + drawn:
            with self._blaming(path):
                (self._read_drawings if path in drawn else self._read_coco)(path)
        self._split()

    @contextmanager
    def _blaming(self, culprit: Path | str, where: str = "") -> Iterator[None]:
        try:
            yield
        except (LabelFault, OutOfScope, UnreadableImage) as fault:
            name = culprit if isinstance(culprit, str) else culprit.relative_to(self.folder).as_posix()
            self.faults[name] = list(dict.fromkeys([*self.faults.get(name, []), f"{where}{fault}"]))

    def _named(self, name: str, near: Path) -> Labelled:
        """A file whose path ends so, the nearest first. A picture that isn't there stands for its DICOM namesake."""
        wanted = PurePosixPath(name.replace("\\", "/"))
        alike = [
            p
            for p in self.by_stem[wanted.stem]
            if p.parent.parts[::-1][: len(wanted.parts) - 1] == wanted.parent.parts[::-1]
        ]
        for found in (
            [path for path in alike if path == near / wanted],
            [path for path in alike if path.name == wanted.name and path.is_relative_to(near)],
            [path for path in alike if path.name == wanted.name],
            alike if wanted.suffix.lower() in _PICTURES else [],
        ):
            if len(found) == 1:
                return self._open(found[0])
        raise LabelFault(f"'{name}' names {'several images' if len(alike) > 1 else 'no image'} in the folder.")

    def _open(self, path: Path) -> Labelled:
        if path not in self.opened:
            file = path if is_dicom(path) else self._wrapped(path)
            with open_image(file) as image:
                image.frame(image.frames)
                name = path.relative_to(self.folder).as_posix()
                self.opened[path] = Labelled(name, file, image.size, image.frames, text(image.header, "PatientID"))
        return self.opened[path]

    def _wrapped(self, path: Path) -> Path:
        pixels = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
        if pixels is None:
            raise LabelFault(f"{path.name} can't be read as a picture.")
        file = self.scratch / f"{len(self.opened)}.dcm"
        wrap_frames(np.asarray(pixels, np.uint8), None, StudyDate="").save_as(file)
        return file

    def _read_table(self, path: Path) -> None:
        table = read_table(path, ("file",))
        for line in sorted([*table.rows, *table.ragged]):
            with self._blaming(path, f"Line {line}: "):
                if line in table.ragged:
                    raise LabelFault("It has more cells than there are columns: join diagnoses with +.")
                image = self._named(table.rows[line]["file"], self.folder)
                with self._blaming(image.name, f"{LABELS}, line {line}: "):
                    _apply(table.rows[line], image)

    def _read_coco(self, path: Path) -> None:
        coco = Coco.read(path)
        used = {annotation.image_id for annotation in coco.annotations}
        for picture in (picture for picture in coco.images if picture.id in used):
            with self._blaming(path):
                image = self._named(picture.file_name, path.parents[path.parent.name == "annotations"])
                with self._blaming(image.name, f"{path.name}: "):
                    _require_size(image, (picture.width, picture.height))
                    coco.label(picture, image)

    def _read_drawings(self, path: Path) -> None:
        patient = text(read_header(path, ["PatientID"]), "PatientID")
        for drawing in read_drawings(path):
            with self._blaming(path):
                if drawing.uid not in self.by_uid:
                    raise LabelFault(f"It marks the image {drawing.uid}, which isn't in the folder.")
                image = self._open(self.by_uid[drawing.uid])
                with self._blaming(image.name, f"{path.name}: "):
                    if patient != text(read_header(image.path, ["PatientID"]), "PatientID"):
                        raise LabelFault("It is of another patient than the image.")
                    _require_size(image, drawing.size or image.size)
                    term = term_among(drawing.phrases, image.written)
                    image.add(Mark(term, drawing.points, drawing.frame or int(image.frames == 1)))

    def _split(self) -> None:
        stated: dict[str, set[Split]] = defaultdict(set)
        for image in self.opened.values():
            stated[image.patient] |= {image.split} if image.split else set()
        for image in self.opened.values():
            with self._blaming(image.name):
                image.check()
                if len(stated[image.patient]) > 1:
                    raise LabelFault(f"Its patient is in the splits {' and '.join(sorted(stated[image.patient]))}.")
                image.split = min(stated[image.patient], default=split_of(image.patient))


def _require_size(image: Labelled, size: tuple[int, int]) -> None:
    if size != image.size:
        raise LabelFault("The marks are for {} x {} pixels, and the image has {} x {}.".format(*size, *image.size))


def _apply(row: dict[str, str], image: Labelled) -> None:
    if patient := row.get("patient_id"):
        if image.patient not in ("", patient):
            raise LabelFault("Its patient_id isn't the one that the image already has.")
        image.patient = patient
    if split := row.get("split", "").lower():
        if split not in get_args(Split) or image.split not in (None, split):
            raise LabelFault("Its split must be one of train, val and test.")
        image.split = cast(Split, split)
    image.written |= {written_term(phrase) for phrase in row.get("diagnosis", "").split("+") if phrase.strip()}
    for pair in {column[6:] for column in row if column.startswith(("junior", "senior")) and row[column]}:
        junior, senior = (_CALLS.get(row.get(f"{rank}{pair}", "").lower()) for rank in ("junior", "senior"))
        if junior is None or senior is None:
            raise LabelFault(f"junior{pair} and senior{pair} must each be benign or malignant.")
        image.calls[pair] = junior, senior
