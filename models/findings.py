"""What an analysis finds, as plain values. `node` imports it, so it must never load torch.

Points are `(x, y)` in the source image's pixels, with `(0, 0)` at the top-left corner of the top-left pixel, as in
DICOM's SCOORD. Frames count from 1. The field names are the keys of `findings.json` and of the stored findings.
"""

from dataclasses import dataclass, field
from typing import Literal

Point = tuple[float, float]
Ring = tuple[Point, ...]
"""A closed outline. The last point joins the first and doesn't repeat it."""

LIVER = "liver"
KIDNEY = "kidney"
LIVER_MASS = "liver_mass"
RENAL_CYST = "renal_cyst"
HYDRONEPHROSIS = "hydronephrosis"
ORGANS = frozenset({LIVER, KIDNEY})

LONG_AXIS = "long_axis"
SHORT_AXIS = "short_axis"
LENGTH = "length"

LIVER_CINE_CLINICAL = "liver_cine_clinical"
LIVER_CINE = "liver_cine"
LIVER_CLINICAL = "liver_clinical"
LIVER_SUBTYPE = "liver_subtype"
CLINICAL = "clinical"
SITE_MODELS = (LIVER_CLINICAL, LIVER_CINE, LIVER_CINE_CLINICAL, LIVER_SUBTYPE, CLINICAL)
"""The bundles that exist only where a site has trained them."""

MALIGNANCY_MODELS = {
    LIVER_CINE_CLINICAL: "malignancy_clip_clinical",
    LIVER_CINE: "malignancy_clip",
    LIVER_CLINICAL: "malignancy_clinical",
}
"""Those that score a mass, each with its key in `scores`. The first that applies also gives `malignancy`."""
STILL_SCORE = "malignancy_still"
FACTORS_SCORE = "malignancy_factors"
"""On a liver in which no mass is seen."""
SUBTYPE_GROUPS = {
    "malignant": ("hcc", "cholangiocarcinoma", "metastasis"),
    "benign": ("haemangioma", "liver_cyst", "fnh"),
}
"""Keys in `scores`. Those of one group add up to 1, and say nothing of which group the mass is in."""

LABS = {
    "afp": "ng/mL",
    "cea": "ug/L",
    "alb": "g/L",
    "ggt": "U/L",
    "ast": "U/L",
    "alt": "U/L",
    "alp": "U/L",
    "tbil": "umol/L",
    "dbil": "umol/L",
    "hbsag": "",
}
FACTORS = {"age": "years", "sex": "", **LABS}
"""The clinical factors and their units. `sex` is 1 for male, and `hbsag` 1 for positive."""

Status = Literal["analysed", "skipped", "failed"]
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Algorithm:
    """The bundle that made a finding, and the kinds of finding that it looks for."""

    name: str
    version: str
    weights_sha256: str
    kinds: tuple[str, ...]


@dataclass(frozen=True)
class Caliper:
    """A straight measurement. `mm` is the distance between the points, or None without a trustworthy scale."""

    name: str
    points: tuple[Point, Point]
    mm: float | None


@dataclass(frozen=True)
class Finding:
    """An organ or a lesion on one frame. `region` indexes the image's regions, and `assessment` words the score."""

    kind: str
    frame: int
    outlines: tuple[Ring, ...]
    algorithm: Algorithm
    calipers: tuple[Caliper, ...] = ()
    scores: dict[str, float] = field(default_factory=dict)
    assessment: Literal["suspicious", "indeterminate"] | None = None
    side: Side | None = None
    region: int = 0

    @property
    def is_lesion(self) -> bool:
        return self.kind not in ORGANS


@dataclass(frozen=True)
class Region:
    """A 2D tissue pane. `box` is `(x0, y0, x1, y1)` and `mm_per_pixel` is `(across, down)`.

    `scale_note` says in plain words where the scale came from, or why there is none.
    """

    box: tuple[int, int, int, int]
    mm_per_pixel: tuple[float, float] | None
    scale_note: str


@dataclass(frozen=True)
class Factor:
    """One of `FACTORS` as the models were given it. `value` is None if it was missing or too old.

    `bound` is "<" or ">" for a result beyond the assay's range, and `taken` is the specimen's ISO date. `shap` is what
    it adds to the logit of `FACTORS_SCORE`.
    """

    name: str
    value: float | None
    bound: str = ""
    taken: str | None = None
    shap: float | None = None


@dataclass(frozen=True)
class ImageResult:
    """The outcome for one DICOM object. `algorithms` lists the bundles that looked at it."""

    sop_instance_uid: str | None
    status: Status
    reason: str | None = None
    regions: tuple[Region, ...] = ()
    findings: tuple[Finding, ...] = ()
    algorithms: tuple[Algorithm, ...] = ()
    factors: tuple[Factor, ...] = ()
    """Empty unless a model used them."""
