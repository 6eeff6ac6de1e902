"""Ultrasound files to test on, and an analyser that needs no model."""

import csv
from io import BytesIO

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from models import geometry
from models.findings import LIVER, LIVER_MASS, LONG_AXIS, SHORT_AXIS, Algorithm, Caliper, Finding
from node.images.wrap import tissue_region, wrap_frames
from tests.support.needs import real_data

SPOT_GREY = 230
SEPIA = (1.0, 0.8, 0.55)


def scanner_files(table="index.csv"):
    """The rows of a table of the real scanners' files, each with its `path`."""
    folder = real_data("scanner-files")
    with (folder / table).open(encoding="utf-8", newline="") as file:
        return [row | {"path": folder / row["file"]} for row in csv.DictReader(file)]


def scanner_file(start):
    """The real scanner's file whose name starts so."""
    return next(row["path"] for row in scanner_files() if row["file"].startswith(start))


def spot_frame(*spots, shape=(240, 320), seed=0):
    """Speckle in a black border, with a bright ellipse for each `(x, y, width, height)` in pixels."""
    rows, columns = shape
    speckle = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, 70, shape), (0, 0), 1.5)
    frame = np.zeros(shape, np.uint8)
    frame[8:-8, 8:-8] = np.clip(np.linspace(110, 50, rows)[:, None] + speckle, 20, 140)[8:-8, 8:-8]
    y, x = np.mgrid[:rows, :columns] + 0.5
    for centre_x, centre_y, width, height in spots:
        frame[np.hypot((x - centre_x) / width, (y - centre_y) / height) <= 0.5] = SPOT_GREY
    return frame


def tinted(grey, tint=(1, 1, 1)):
    """As RGB, with each primary dimmed to its share."""
    return np.rint(grey[..., None] * np.array(tint, np.float32)).astype(np.uint8)


def ybr(rgb):
    return np.ascontiguousarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]])


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path)
    return path


def item(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def trace_region(box, spatial_format=3):
    """A spectral Doppler trace, in seconds by cm/s; or with format 2 an M-mode one, in seconds by centimetres."""
    spectral = spatial_format == 3
    return tissue_region(
        box,
        (0.04, 1.7),
        RegionSpatialFormat=spatial_format,
        RegionDataType=3 if spectral else 1,
        PhysicalUnitsXDirection=4,
        PhysicalUnitsYDirection=7 if spectral else 3,
    )


def as_palette(grey, mm_per_pixel, tint=(1, 1, 1), bits=8):
    """The palette is shuffled, so the stored values look like nothing."""
    count = 256 if bits == 8 else 4096
    stored_as = np.random.default_rng(0).permutation(count)[:256]
    table = np.zeros((count, 3), "<u2")
    table[stored_as] = tinted(np.arange(256, dtype=np.uint8), tint).astype(int) * 257
    image = wrap_frames(grey, mm_per_pixel)
    image.set_pixel_data(stored_as[grey].astype(f"uint{bits}"), "PALETTE COLOR", bits, generate_instance_uid=False)
    for colour, entries in zip(("Red", "Green", "Blue"), table.T, strict=True):
        image.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [count, 0, 16])
        image.add_new(f"{colour}PaletteColorLookupTableData", "OW", entries.tobytes())
    return image


def jpeg_stream(pixels, **options):
    stream = BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", **{"quality": 90, "subsampling": "4:2:2"} | options)
    return stream.getvalue()


def with_streams(image, streams, syntax=uid.JPEGBaseline8Bit, **options):
    """The image, with compressed frames in place of its pixels."""
    image.file_meta.TransferSyntaxUID = syntax
    image.add_new("PixelData", "OB", encapsulate(streams, **options))
    image["PixelData"].is_undefined_length = True
    return image


def as_jpeg(rgb, mm_per_pixel):
    return with_streams(wrap_frames(rgb, mm_per_pixel, PhotometricInterpretation="YBR_FULL_422"), [jpeg_stream(rgb)])


def dual_screen(left, left_mm, right, right_mm, **attributes):
    """Two frames of one height side by side, each with its own region."""
    rows, split, columns = len(left), left.shape[1], left.shape[1] + right.shape[1]
    regions = [
        tissue_region((0, 0, split - 1, rows - 1), left_mm),
        tissue_region((split, 0, columns - 1, rows - 1), right_mm),
    ]
    return wrap_frames(np.hstack([left, right]), None, SequenceOfUltrasoundRegions=regions, **attributes)


class ScriptedAnalyser:
    """Sees an organ on each pane that isn't black, and a lesion in each of `spot_frame`'s spots. It counts `panes`."""

    def __init__(self, organ=LIVER, lesion=LIVER_MASS):
        self.organ, self.lesion, self.panes = organ, lesion, 0
        self.algorithms = (Algorithm("scripted", "1.0", "0" * 64, (organ, lesion)),)

    def analyse(self, panes):
        self.panes += len(panes)
        return [self._findings(pane) if pane.pixels.any() else [] for pane in panes]

    def _findings(self, pane):
        def finding(kind, ring, calipers=()):
            outline = tuple(map(tuple, (ring + pane.origin).tolist()))
            scores = {"detection": 0.9}
            return Finding(kind, pane.frame, (outline,), self.algorithms[0], calipers, scores, region=pane.region)

        def caliper(name, ends):
            mm = pane.mm_per_pixel and geometry.length(ends, pane.mm_per_pixel)
            return Caliper(name, tuple(map(tuple, (ends + pane.origin).tolist())), mm)

        findings = [finding(self.organ, np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]) * pane.pixels.shape[::-1])]
        # Tracing at four times the size puts the outline on the pixels' edges, not their centres.
        for contour in cv2.findContours(_enlarged(pane.pixels > 185), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            ring = (contour[:, 0] + 0.5) / 4
            if geometry.area(ring) > 20:
                long = geometry.long_axis(ring, pane.pixel_size)
                short = geometry.short_axis(ring, long, pane.pixel_size)
                findings.append(finding(self.lesion, ring, (caliper(LONG_AXIS, long), caliper(SHORT_AXIS, short))))
        return findings


def lesions(result):
    """From left to right."""
    return sorted((finding for finding in result.findings if finding.is_lesion), key=lambda each: min(each.outlines[0]))


def _enlarged(mask):
    return cv2.resize(mask.view(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
