"""Every code that a result object can hold. The manual's table of codes is held against this module by a test."""

from pydicom.sr.coding import Code

from models import findings

PRIVATE_SCHEME = "99SONONODE"


def private(value: str, meaning: str) -> Code:
    return Code(value, PRIVATE_SCHEME, meaning[:64])


PROCEDURE = Code("363679005", "SCT", "Imaging procedure")
REPORT = Code("126000", "DCM", "Imaging Measurement Report")
TEXT_REPORT = Code("18748-4", "LN", "Diagnostic Imaging Report")
PROCEDURE_REPORTED = Code("121058", "DCM", "Procedure reported")
IMAGING_MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
DEVICE = Code("121007", "DCM", "Device")

# OHIF finds a caliper by its meaning, capitals included.
CALIPERS = {
    findings.LONG_AXIS: Code("103339001", "SCT", "Long Axis"),
    findings.SHORT_AXIS: Code("103340004", "SCT", "Short Axis"),
    findings.LENGTH: Code("410668003", "SCT", "Length"),
}
MILLIMETRE = Code("mm", "UCUM", "millimeter")

# The standard's "Probability of cancer" would claim more than a score calibrated on another population can.
DETECTION_SCORE = private("detection", "Detection score")
MALIGNANCY_SCORE = private("malignancy", "Malignancy score")
ZERO_TO_ONE = Code("{0:1}", "UCUM", "range: 0:1")

ASSESSMENT = private("assessment", "Assessment")
ASSESSMENTS = {
    "suspicious": private("suspicious", "Suspicious"),
    "indeterminate": Code("82334004", "SCT", "Indeterminate"),
}
POSSIBLE = private("possible", "Possible")

FINDINGS = {
    findings.LIVER: Code("10200004", "SCT", "Liver"),
    findings.KIDNEY: Code("64033007", "SCT", "Kidney"),
    findings.LIVER_MASS: Code("4147007", "SCT", "Mass"),
    findings.RENAL_CYST: Code("367643001", "SCT", "Cyst"),
    findings.HYDRONEPHROSIS: Code("43064006", "SCT", "Hydronephrosis"),
}
SIDES = {"left": Code("7771000", "SCT", "Left"), "right": Code("24028007", "SCT", "Right")}

COMMENT = Code("121106", "DCM", "Comment")
FINDING = Code("121071", "DCM", "Finding")
SUMMARY = Code("121111", "DCM", "Summary")
NOTICE = private("notice", "Notice")
VERSION = private("version", "Report version")
LOOKED_FOR = private("looked_for", "Looked for")
ANALYSED = private("analysed", "Images analysed")
SKIPPED = private("skipped", "Images not analysed")
SCALE = private("scale", "Scale")
MODEL = private("model", "Model")

ORGAN = Code("91723000", "SCT", "Anatomical Structure")
LESION = Code("49755003", "SCT", "Morphologically Abnormal Structure")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
PROCESSING_EQUIPMENT = Code("109102", "DCM", "Processing Equipment")
SEGMENTATION = Code("113076", "DCM", "Segmentation")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")


def named(table: dict[str, Code], name: str) -> Code:
    """The table's code, or a private one for a name that a site's own bundle adds."""
    return table.get(name) or private(name, name.replace("_", " ").capitalize())
