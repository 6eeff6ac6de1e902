"""The report as a TID 1500 Comprehensive SR, in the form that OHIF turns into editable measurements."""

import numpy as np
from highdicom import sr
from highdicom.coding_schemes import CodingSchemeIdentificationItem
from pydicom import Dataset, Sequence
from pydicom.sr.coding import Code

from models.findings import LIVER, LONG_AXIS, RENAL_CYST, SHORT_AXIS, Point
from node.identity import VERSION
from node.results import codes
from node.results.character import further_scores
from node.results.envelope import Envelope, item
from node.results.listing import Entry
from node.results.objects import MANUFACTURER, Predecessor, Verification
from node.results.wording import kind_of

TOOL_PREFIX = "Cornerstone3DTools@^0.1.0"
"""OHIF makes a measurement editable only where its Tracking Identifier is this, a colon and the name of a tool."""

CONTAINS = sr.RelationshipTypeValues.CONTAINS


def build_sr(envelope: Envelope, predecessor: Predecessor | None) -> Dataset:
    """Put together from highdicom's parts.

    Its TID 1500 has no Qualitative Evaluations and refuses to have no groups, and its document fails on a source of a
    retired class.
    """
    report, settings = envelope.report, envelope.settings
    document = envelope.new_object("sr", "SR", settings.sr_series_number, settings.sr_description)
    document.update(_content(envelope))
    document.CodingSchemeIdentificationSequence = [
        CodingSchemeIdentificationItem(codes.PRIVATE_SCHEME, name="sononode's own codes")
    ]
    document.CompletionFlag, document.PreliminaryFlag = "COMPLETE", "PRELIMINARY"
    document.VerificationFlag = "VERIFIED" if report.verification else "UNVERIFIED"
    if report.verification:
        document.VerifyingObserverSequence = [_verifier(report.verification, settings.institution)]
    document.PerformedProcedureCodeSequence, document.ReferencedPerformedProcedureStepSequence = [], []

    evidence: dict[str, list[Dataset]] = {}
    for source in sorted(report.evidence, key=lambda source: source.order):
        evidence.setdefault(source.series_uid, []).append(source.reference())
    document.CurrentRequestedProcedureEvidenceSequence = [_references(envelope.study_uid, evidence)]
    if predecessor:
        earlier = item(
            ReferencedSOPClassUID=document.SOPClassUID, ReferencedSOPInstanceUID=predecessor.sop_instance_uid
        )
        document.PredecessorDocumentsSequence = [
            _references(envelope.study_uid, {predecessor.series_instance_uid: [earlier]})
        ]
    return envelope.seal(document)


def _content(envelope: Envelope) -> Dataset:
    groups = [group for entry in envelope.report.entries if (group := _group(entry, envelope))]
    sentences: list[Dataset] = [sr.TextContentItem(name, text, CONTAINS) for name, text in envelope.lines]
    device = sr.DeviceObserverIdentifyingAttributes(
        uid=envelope.uid(MANUFACTURER), name=f"{MANUFACTURER} {VERSION}", model_name=MANUFACTURER
    )
    # OHIF fails on an Imaging Measurement Report with no measurement. Under any other title it shows the sentences.
    title = codes.REPORT if groups else codes.TEXT_REPORT
    root = sr.ContainerContentItem(title, is_content_continuous=False, template_id="1500")
    root.ContentSequence = Sequence(
        [
            *sr.LanguageOfContentItemAndDescendants(sr.templates.DEFAULT_LANGUAGE),
            *sr.ObserverContext(sr.CodedConcept.from_code(codes.DEVICE), device),
            sr.CodeContentItem(codes.PROCEDURE_REPORTED, codes.PROCEDURE, sr.RelationshipTypeValues.HAS_CONCEPT_MOD),
            *([_container(codes.IMAGING_MEASUREMENTS, groups)] if groups else []),
            _container(codes.QUALITATIVE_EVALUATIONS, sentences),
        ]
    )
    return root


def _container(name: Code, items: list[Dataset]) -> Dataset:
    container = sr.ContainerContentItem(name, is_content_continuous=False, relationship_type=CONTAINS)
    container.ContentSequence = Sequence(items)
    return container


def _group(entry: Entry, envelope: Envelope) -> Dataset | None:
    """The entry's Measurement Group. Its first number must have coordinates, or OHIF loads none of the report.

    Without millimetres the finding gets an arrow and no calipers, because a viewer would measure calipers for itself,
    with the very scale that wasn't trusted.
    """
    finding = entry.finding
    calipers = [caliper for caliper in finding.calipers if caliper.mm is not None]
    numbers = [
        _number(codes.named(codes.CALIPERS, caliper.name), caliper.mm or 0, codes.MILLIMETRE, entry, caliper.points)
        for caliper in calipers
    ]
    if (detection := finding.scores.get("detection")) is not None:
        arrow = () if calipers else (_arrow_tip(entry),)
        numbers.append(_number(codes.DETECTION_SCORE, round(detection, 2), codes.ZERO_TO_ONE, entry, arrow))
    if not numbers:
        return None
    if finding.assessment and (malignancy := finding.scores.get("malignancy")) is not None:
        numbers.append(_number(codes.MALIGNANCY_SCORE, round(malignancy, 2), codes.ZERO_TO_ONE, entry))
    numbers += [_number(name, score, codes.ZERO_TO_ONE, entry) for name, score in further_scores(finding)]

    two_axes = {LONG_AXIS, SHORT_AXIS} <= {caliper.name for caliper in calipers}
    tool = "Bidirectional" if two_axes else "Length" if calipers else "ArrowAnnotate"
    label = entry.label + ", no scale" * (len(calipers) < len(finding.calipers))
    if calipers and entry.view.source.has_unequal_spacing:
        # OHIF swaps the two values of Pixel Spacing, and would show a wrong length. It doesn't measure an arrow.
        tool, label = "ArrowAnnotate", f"{label}, {entry.size}"
    organ = kind_of(finding.kind).organ
    side = codes.SIDES[finding.side] if finding.side and organ != LIVER else None
    assessments = [codes.ASSESSMENTS[finding.assessment]] if finding.assessment else []
    assessments += [codes.POSSIBLE] * (finding.kind == RENAL_CYST)
    (group,) = sr.MeasurementsAndQualitativeEvaluations(
        tracking_identifier=sr.TrackingIdentifier(envelope.uid(entry.key), f"{TOOL_PREFIX}:{tool}:{entry.code}"),
        finding_type=codes.named(codes.FINDINGS, finding.kind) if finding.is_lesion else None,
        finding_sites=[sr.FindingSite(codes.FINDINGS[organ], side)] if organ else None,
        algorithm_id=sr.AlgorithmIdentification(finding.algorithm.name, finding.algorithm.version),
        measurements=numbers,
        qualitative_evaluations=[sr.QualitativeEvaluation(codes.ASSESSMENT, value) for value in assessments],
    )
    group.ContentSequence.append(sr.TextContentItem(codes.COMMENT, label, CONTAINS))
    group.ContinuityOfContent = "SEPARATE"
    return group


def _number(name: Code, value: float, unit: Code, entry: Entry, points: tuple[Point, ...] = ()) -> sr.Measurement:
    source, coordinates = entry.view.source, []
    if points:
        image = sr.SourceImageForRegion(source.class_uid, source.uid, [entry.finding.frame] if source.frames else None)
        shape = sr.GraphicTypeValues.POLYLINE if len(points) > 1 else sr.GraphicTypeValues.POINT
        coordinates.append(sr.CoordinatesForMeasurement(shape, np.array(points), image))
    return sr.Measurement(name, float(value), unit, referenced_coordinates=coordinates)


def _arrow_tip(entry: Entry) -> Point:
    """The outline's lower right, from where OHIF's arrow comes, so that the arrow doesn't cross the finding."""
    x, y = max(entry.view.points.tolist(), key=sum)
    return x, y


def _references(study_uid: str, by_series: dict[str, list[Dataset]]) -> Dataset:
    series = [item(SeriesInstanceUID=uid, ReferencedSOPSequence=instances) for uid, instances in by_series.items()]
    return item(StudyInstanceUID=study_uid, ReferencedSeriesSequence=series)


def _verifier(verification: Verification, institution: str) -> Dataset:
    return item(
        VerifyingObserverName=verification.name.replace("\\", " ")[:64],
        VerifyingOrganization=institution or "Not stated",
        VerificationDateTime=f"{verification.at:%Y%m%d%H%M%S%z}",
        VerifyingObserverIdentificationCodeSequence=[],
    )
