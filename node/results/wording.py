"""What each kind of finding is called and how it is coloured, wherever it is shown."""

from dataclasses import dataclass

from models.findings import HYDRONEPHROSIS, KIDNEY, LIVER, LIVER_MASS, RENAL_CYST, Finding

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Kind:
    """`name` is for sentences and `tag` for labels. `organ` is None for a kind that isn't listed here.

    No colour is yellow or orange, which viewers keep for calipers. With `one_a_side`, all views of a known side show
    the same thing.
    """

    name: str
    tag: str
    organ: str | None
    colour: Colour
    one_a_side: bool = False


KINDS = {
    LIVER: Kind("liver", "liver", LIVER, (64, 200, 128)),
    KIDNEY: Kind("kidney", "kidney", KIDNEY, (80, 190, 255), one_a_side=True),
    LIVER_MASS: Kind("liver mass", "mass", LIVER, (255, 90, 160)),
    RENAL_CYST: Kind("possible renal cyst", "possible cyst", KIDNEY, (190, 130, 255)),
    HYDRONEPHROSIS: Kind("hydronephrosis", "hydronephrosis", KIDNEY, (255, 90, 90), one_a_side=True),
    # The other URI-CADS classes, which only a site's own weights report.
    "cyst": Kind("cystic region", "cystic region", KIDNEY, (190, 130, 255)),
    "pyramid": Kind("prominent pyramid", "pyramid", KIDNEY, (120, 230, 220)),
    "other_lesion": Kind("other renal lesion", "other lesion", KIDNEY, (255, 90, 160)),
    "poor_differentiation": Kind(
        "poor corticomedullary differentiation", "poor CMD", KIDNEY, (200, 170, 200), one_a_side=True
    ),
    "hyperechoic_cortex": Kind("hyperechoic cortex", "bright cortex", KIDNEY, (170, 170, 255), one_a_side=True),
}


def kind_of(kind: str) -> Kind:
    name = kind.replace("_", " ")
    return KINDS.get(kind) or Kind(name, name, None, (255, 90, 160))


def name_of(finding: Finding) -> str:
    """For example "right kidney"."""
    name = kind_of(finding.kind).name
    if finding.side is None or kind_of(finding.kind).organ == LIVER:
        return name
    return f"{name}, {finding.side}" if finding.is_lesion else f"{finding.side} {name}"


def assessment_of(finding: Finding) -> str:
    """For example "suspicious 0.87". The score never appears without its word."""
    if finding.assessment is None:
        return ""
    score = finding.scores.get("malignancy")
    return finding.assessment if score is None else f"{finding.assessment} {score:.2f}"


def size_of(finding: Finding) -> str:
    """For example "24.4 x 18.0 mm" or "no scale", and empty for a finding that has no calipers."""
    if any(caliper.mm is None for caliper in finding.calipers):
        return "no scale"
    return " x ".join(f"{caliper.mm:.1f}" for caliper in finding.calipers) + " mm" if finding.calipers else ""


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
