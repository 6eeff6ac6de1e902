import math
from io import BytesIO

import highdicom
import pytest

from models.findings import HYDRONEPHROSIS, RENAL_CYST
from tests.support.findings import child, children, kidney, lesion, liver, number, oval


def meaning(item):
    return item.ConceptCodeSequence[0].CodeMeaning


def source_of(measurement):
    return measurement.ContentSequence[0].ContentSequence[0].ReferencedSOPSequence[0]


@pytest.mark.parametrize("scale", [(0.5, 0.5), (0.286, 0.229), (0.031, 0.031)])
def test_millimetres_are_the_distance_between_the_points_times_the_scale(study, scale):
    study.add(liver(), lesion(width=71.3, height=33.7), scale=scale)
    (group,) = study.results().groups
    for axis in ("Long Axis", "Short Axis"):
        x0, y0, x1, y1 = child(group, axis).ContentSequence[0].GraphicData
        assert number(group, axis) == pytest.approx(math.hypot((x1 - x0) * scale[0], (y1 - y0) * scale[1]), rel=0.005)
        assert len(str(child(group, axis).MeasuredValueSequence[0].NumericValue)) <= 4


def test_a_mass_has_its_calipers_first_and_then_its_scores_assessment_and_label(study):
    image = study.add(liver(), lesion())
    (group,) = study.results().groups
    assert [item.ConceptNameCodeSequence[0].CodeMeaning for item in group.ContentSequence] == [
        *("Tracking Identifier", "Tracking Unique Identifier", "Finding", "Finding Site", "Algorithm Name"),
        *(
            "Algorithm Version",
            "Long Axis",
            "Short Axis",
            "Detection score",
            "Malignancy score",
            "Assessment",
            "Comment",
        ),
    ]
    assert child(group, "Tracking Identifier").TextValue == "Cornerstone3DTools@^0.1.0:Bidirectional:L1"
    assert [meaning(child(group, name)) for name in ("Finding", "Finding Site", "Assessment")] == [
        "Mass",
        "Liver",
        "Suspicious",
    ]
    assert (number(group, "Detection score"), number(group, "Malignancy score")) == (0.9, 0.87)
    assert source_of(child(group, "Long Axis")).ReferencedSOPInstanceUID == image.result.sop_instance_uid
    assert "ReferencedFrameNumber" not in source_of(child(group, "Long Axis"))


def test_a_finding_in_a_clip_names_its_frame(study):
    study.add(liver(frame=4), lesion(frame=4), frames=6)
    (group,) = study.results().groups
    assert source_of(child(group, "Short Axis")).ReferencedFrameNumber == 4


def test_renal_findings_carry_their_side_and_a_cyst_is_only_possible(study):
    study.add(kidney(side="left"), oval(RENAL_CYST, side="left"), oval(HYDRONEPHROSIS, side="left"))
    cyst, _, organ = groups = study.results().groups
    assert [meaning(child(child(group, "Finding Site"), "Laterality")) for group in groups] == ["Left"] * 3
    assert meaning(child(cyst, "Assessment")) == "Possible"
    assert number(organ, "Length") == 100
    assert len({child(group, "Tracking Unique Identifier").UID for group in groups}) == 3


def test_with_no_scale_there_are_no_millimetres_and_no_calipers_for_a_viewer_to_measure(study):
    study.add(liver(), lesion(), scale=None)
    results = study.results()
    assert not any(element.value in ("mm", "POLYLINE") for element in results.sr.iterall())
    assert child(results.groups[0], "Detection score").ContentSequence[0].GraphicType == "POINT"
    assert results.labels == ["AI L1 suspicious 0.87, no scale"]
    assert "not measured (no scale)" in results.says("Finding")[0]
    assert results.says("Scale") == ["The image gives no scale."]

    study.add(liver(), lesion())
    assert study.results().says("Scale") == ["L1: From the ultrasound region.", "L2: The image gives no scale."]


def test_where_ohif_would_measure_wrongly_it_gets_an_arrow_and_the_values_stay(study):
    study.add(liver(), lesion(), PixelSpacing=[0.4, 0.3])
    results = study.results()
    assert child(results.groups[0], "Tracking Identifier").TextValue.endswith(":ArrowAnnotate:L1")
    assert results.labels == ["AI L1 suspicious 0.87, 30.0 x 20.0 mm"]
    assert number(results.groups[0], "Long Axis") == 30


def test_a_kind_that_a_sites_own_bundle_adds_gets_a_private_code(study):
    study.add(kidney(measured=False), oval("poor_corticomedullary_differentiation"))
    (group,) = study.results().groups
    code = child(group, "Finding").ConceptCodeSequence[0]
    assert (code.LongCodeValue, code.CodingSchemeDesignator) == ("poor_corticomedullary_differentiation", "99SONONODE")
    assert children(group, "Finding Site") == []


@pytest.mark.parametrize(("findings", "groups"), [((liver(),), 0), ((liver(), lesion(), kidney()), 2)])
def test_highdicom_reads_it_as_an_unverified_measurement_report(study, findings, groups):
    study.add(*findings)
    document = highdicom.sr.srread(BytesIO(study.results().files[0]))
    assert len(document.content.get_image_measurement_groups()) == groups
    assert (document.VerificationFlag, document.PreliminaryFlag) == ("UNVERIFIED", "PRELIMINARY")


def test_the_evidence_is_every_analysed_image(study):
    analysed = [study.add(liver()), study.add(liver(), SeriesInstanceUID="2.25.7", SeriesNumber=2)]
    study.add(skipped="The image is elastography.")
    (evidence,) = study.results().sr.CurrentRequestedProcedureEvidenceSequence
    assert [
        series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for series in evidence.ReferencedSeriesSequence
    ] == [image.result.sop_instance_uid for image in analysed]
