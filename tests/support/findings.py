"""Analysed images with findings that a test chooses, and their result objects as a PACS would read them."""

from dataclasses import replace
from io import BytesIO
from itertools import count

import cv2
import numpy as np
import pydicom

from models import geometry
from models.findings import (
    HYDRONEPHROSIS,
    KIDNEY,
    LENGTH,
    LIVER,
    LIVER_MASS,
    LONG_AXIS,
    RENAL_CYST,
    SHORT_AXIS,
    Algorithm,
    Caliper,
    Finding,
    ImageResult,
    Region,
)
from node.images.wrap import wrap_frames
from node.results.build import build_objects
from node.results.objects import Predecessor, SourceImage
from node.results.report import Report
from node.results.settings import ResultSettings

FRAME_MODEL = Algorithm("frame", "1.0.0", "a" * 64, (LIVER, KIDNEY))
MASS_MODEL = Algorithm("liver_mass", "1.2.0", "b" * 64, (LIVER_MASS,))
KIDNEY_MODEL = Algorithm("kidney", "0.3.0", "c" * 64, (RENAL_CYST, HYDRONEPHROSIS))
MODELS = (FRAME_MODEL, MASS_MODEL, KIDNEY_MODEL)
SHAPE = (240, 320)
AXES = {LIVER_MASS: (LONG_AXIS, SHORT_AXIS), RENAL_CYST: (LONG_AXIS,), KIDNEY: (LENGTH,)}


def oval(kind, x=160, y=120, width=60, height=40, *, measured=True, **fields):
    """A slightly tilted ellipse. `Study.add` gives its calipers their millimetres."""
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    flat = np.stack([np.cos(turn) * width / 2, np.sin(turn) * height / 2], axis=1)
    ring = (flat @ np.array([[0.96, 0.28], [-0.28, 0.96]]) + (x, y)).round(2)
    ends = [(ring[24], ring[0]), (ring[12], ring[36])]
    calipers = [
        Caliper(name, tuple(tuple(end.tolist()) for end in pair), None)
        for name, pair in zip(AXES.get(kind, ()) * measured, ends, strict=False)
    ]
    defaults = {
        "frame": 1,
        "algorithm": next((model for model in MODELS if kind in model.kinds), KIDNEY_MODEL),
        "scores": {"detection": 0.9} | ({"malignancy": 0.87} if kind == LIVER_MASS else {}),
        "assessment": "suspicious" if kind == LIVER_MASS else None,
    }
    return Finding(kind, outlines=(tuple(map(tuple, ring.tolist())),), calipers=tuple(calipers), **defaults | fields)


def lesion(**fields):
    return oval(LIVER_MASS, **fields)


def kidney(width=200, **fields):
    return oval(KIDNEY, width=width, height=90, **fields)


def liver(**fields):
    return oval(LIVER, 160, 120, 260, 180, **fields)


def speckle(seed, shape=SHAPE):
    noise = np.random.default_rng(seed).normal(100, 60, shape).astype(np.float32)
    return cv2.blur(noise, (3, 2)).clip(0, 255).astype(np.uint8)


class Study:
    """Files of one patient and series in a folder. `attributes` are DICOM keywords for all of them."""

    def __init__(self, folder, **attributes):
        self.folder, self.images, self._numbers = folder, [], count(1)
        folder.mkdir(parents=True, exist_ok=True)
        uids = {f"{level}InstanceUID": pydicom.uid.generate_uid(None) for level in ("Study", "Series")}
        self.attributes = {"PatientName": "Test^Pat", "PatientID": "P1", "StudyID": "1"} | uids | attributes

    def add(self, *findings, scale=(0.5, 0.5), pixels=None, shape=SHAPE, frames=None, skipped=None, **attributes):
        """An analysed image, with speckle of its own unless `pixels` are given. `skipped` is a reason."""
        number = next(self._numbers)
        if pixels is None:
            stack = [speckle([number, frame], shape) for frame in range(frames or 1)]
            pixels = np.stack(stack) if frames else stack[0]
        image = wrap_frames(pixels, scale, **{"InstanceNumber": number} | self.attributes | attributes)
        path = self.folder / f"{number}.dcm"
        image.save_as(path)
        note = "From the ultrasound region." if scale else "The image gives no scale."
        result = ImageResult(
            image.SOPInstanceUID,
            "skipped" if skipped else "analysed",
            skipped,
            (Region((0, 0, image.Columns - 1, image.Rows - 1), scale, note),),
            tuple(scaled(finding, scale) for finding in findings),
            MODELS,
        )
        self.images.append(SourceImage(path, result))
        return self.images[-1]

    def results(self, settings=None, verification=None, **options):
        return Results(build_objects(Report.of(self.images, verification), settings or ResultSettings(), **options))


def scaled(finding, scale):
    calipers = [replace(each, mm=scale and geometry.length(np.array(each.points), scale)) for each in finding.calipers]
    return replace(finding, calipers=tuple(calipers))


class Results:
    """The objects, written and read back."""

    def __init__(self, objects):
        self.files = []
        for each in objects:
            each.dataset.save_as(file := BytesIO(), enforce_file_format=True)
            self.files.append(file.getvalue())
        self.all = [pydicom.dcmread(BytesIO(file)) for file in self.files]
        self.srs, self.segs, self.key_images = (
            [dataset for dataset, each in zip(self.all, objects, strict=True) if each.kind == kind]
            for kind in ("sr", "seg", "key_image")
        )

    @property
    def sr(self):
        (sr,) = self.srs
        return sr

    @property
    def groups(self):
        return [group for each in children(self.sr, "Imaging Measurements") for group in each.ContentSequence]

    @property
    def labels(self):
        return [child(group, "Comment").TextValue for group in self.groups]

    @property
    def predecessor(self):
        return Predecessor(self.sr.SeriesInstanceUID, self.sr.SOPInstanceUID)

    def says(self, name):
        """The SR's sentences under that concept."""
        return [item.TextValue for item in children(child(self.sr, "Qualitative Evaluations"), name)]

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        paths = [folder / f"{dataset.Modality}-{number}.dcm" for number, dataset in enumerate(self.all)]
        for path, file in zip(paths, self.files, strict=True):
            path.write_bytes(file)
        return paths


def children(item, name):
    return [each for each in item.get("ContentSequence", []) if each.ConceptNameCodeSequence[0].CodeMeaning == name]


def child(item, name):
    (only,) = children(item, name)
    return only


def number(group, name):
    return float(child(group, name).MeasuredValueSequence[0].NumericValue)


def seg_masks(seg):
    """Each frame's mask, by its segment's label and its source's UID and frame."""
    masks = {}
    frames = seg.pixel_array.reshape(-1, seg.Rows, seg.Columns)
    for groups, pixels in zip(seg.PerFrameFunctionalGroupsSequence, frames, strict=True):
        segment = seg.SegmentSequence[groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber - 1]
        source = groups.DerivationImageSequence[0].SourceImageSequence[0]
        masks[segment.SegmentLabel, source.ReferencedSOPInstanceUID, source.get("ReferencedFrameNumber")] = pixels > 0
    return masks
