from dataclasses import replace
from datetime import UTC, datetime

import pytest

from models.findings import ImageResult
from node.errors import NodeError
from node.results.objects import SourceImage, Verification
from node.results.report import Report
from tests.support.findings import FRAME_MODEL, MASS_MODEL, kidney, lesion, liver, seg_masks

NO_ORGAN = "The models saw neither liver nor kidney."


def changed(image, **fields):
    return replace(image, result=replace(image.result, **fields))


def test_the_report_says_what_was_found_looked_for_and_left_out(study):
    study.add(liver(), lesion())
    study.add(liver())
    study.add(skipped="Colour Doppler lies over the tissue.")
    study.add(liver(frame=2), kidney(frame=2), frames=3)
    study.add(skipped=NO_ORGAN)
    study.add(skipped=NO_ORGAN)
    study.images.append(SourceImage(study.folder / "gone.dcm", ImageResult(None, "failed", "The file isn't DICOM.")))

    assert [(code.meaning, text) for code, text in Report.of(study.images).lines] == [
        ("Notice", "Machine-made (AI). Unverified. Not for diagnosis."),
        ("Finding", "L1: Liver mass, 30.0 x 20.0 mm, suspicious (malignancy score 0.87). Series 1, image 1."),
        ("Finding", "K1: Kidney, side not stated, length 100.0 mm. Series 1, image 4, frame 2."),
        ("Summary", "Liver seen on 3 images (series 1, images 1-2, 4). Liver mass: L1."),
        (
            "Summary",
            "Kidney seen on 1 image (series 1, image 4). The images don't state that both were seen. "
            "No hydronephrosis found. No renal cyst found.",
        ),
        (
            "Looked for",
            "Liver mass, kidney length, hydronephrosis, renal cyst, and nothing else. "
            "The absence of a finding doesn't mean normal.",
        ),
        ("Looked for", "In 1 clip, 3 of 3 frames were looked at. What is in view only briefly is not reported."),
        ("Images analysed", "3 of 7"),
        ("Images not analysed", "1 image: Colour Doppler lies over the tissue."),
        ("Images not analysed", "1 image: The file isn't DICOM."),
        ("Images not analysed", f"2 images: {NO_ORGAN}"),
        ("Scale", "From the ultrasound region."),
        ("Model", "frame 1.0.0"),
        ("Model", "kidney 0.3.0"),
        ("Model", "liver_mass 1.2.0"),
    ]


def test_a_liver_with_no_lesion_gets_a_report_that_says_so(study):
    study.add(liver())
    results = study.results()
    assert results.says("Summary") == [
        "Liver seen on 1 image (series 1, image 1). No liver mass found.",
        "Kidney not recognised on any image, so not examined.",
    ]
    assert results.groups == results.says("Finding") == []


def test_a_lesion_that_no_model_looked_for_is_never_said_to_be_absent(study):
    study.images = [changed(study.add(kidney(measured=False)), algorithms=(FRAME_MODEL, MASS_MODEL))]
    results = study.results()
    assert results.says("Summary")[1].endswith("was recognised. It was not examined for lesions.")
    assert results.says("Looked for")[0].startswith("Liver mass, kidney length, and nothing else.")


def test_a_study_with_neither_organ_gives_nothing(study):
    study.add(skipped=NO_ORGAN)
    assert study.results().all == []


def test_a_report_is_withdrawn_when_a_new_model_sees_no_organ(study):
    image = study.add(liver(), lesion())
    first = study.results()
    study.images = [changed(image, status="skipped", reason=NO_ORGAN, findings=())]
    second = study.results(version=2, predecessor=first.predecessor)

    assert second.says("Report version") == ["Version 2. It replaces every earlier version."]
    assert second.says("Summary")[0] == "Liver not recognised on any image, so not examined."
    assert (second.groups, second.segs, len(second.key_images)) == ([], [], 1)
    assert (second.sr.PatientID, second.sr.StudyInstanceUID) == ("P1", first.sr.StudyInstanceUID)


@pytest.mark.parametrize("other", [{"PatientID": "P2"}, {"StudyInstanceUID": "2.25.1"}])
def test_two_patients_or_studies_are_never_in_one_report(study, other):
    study.add(liver())
    study.add(liver(), **other)
    with pytest.raises(NodeError, match="several patients or studies"):
        study.results()


def test_the_digest_changes_with_what_a_reader_would_see_and_with_nothing_else(study):
    image = study.add(liver(), lesion())
    same = {"SOPInstanceUID": image.result.sop_instance_uid, "InstanceNumber": 1}
    assert Report.of([study.add(liver(), lesion(), StationName="US2", **same)]).digest == Report.of([image]).digest

    retrained = replace(MASS_MODEL, weights_sha256="d" * 64)
    studies = [
        [image],
        [image, study.add(liver())],
        [study.add(liver(), lesion(), PatientName="Right^Name", **same)],
        [study.add(liver(), lesion(width=61), **same)],
        [study.add(liver(), lesion(assessment="indeterminate"), **same)],
        [changed(image, algorithms=(*image.result.algorithms, retrained))],
    ]
    assert len({Report.of(images).digest for images in studies}) == len(studies)


def test_a_review_lets_out_only_what_it_accepted(study):
    study.add(liver(), lesion(width=80), lesion(x=80, width=30, height=20), kidney(y=180))
    _, small, _ = Report.of(study.images).entries
    review = Verification("Reader^Rae", datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC), frozenset({small.key}))
    results = study.results(verification=review)

    assert results.labels == ["AI L2 suspicious 0.87"]
    assert [label for seg in results.segs for label, _, _ in seg_masks(seg)] == results.labels
    assert results.says("Summary")[-1] == "Not accepted on review, and left out: L1, K1."
    assert results.sr.VerificationFlag == "VERIFIED"
    (observer,) = results.sr.VerifyingObserverSequence
    assert (observer.VerifyingObserverName, observer.VerificationDateTime) == ("Reader^Rae", "20300102030405+0000")


def test_a_rejected_lesion_is_not_reported_as_never_found(study):
    study.add(liver(), lesion())
    results = study.results(verification=Verification("rae", datetime.now(UTC), frozenset()))
    assert results.says("Summary")[0].endswith("No liver mass accepted on review.")
