from copy import deepcopy

import pytest
from pydicom import uid

from db.tables import Delivery, Image, Job, Report
from node import mending
from tests.support.dicom import as_jpeg, spot_frame, tinted
from tests.support.node import ADMIN, new_study
from workers import tasks


def changed(image, **attributes):
    copy = deepcopy(image)
    copy.update(attributes)
    return copy


def test_the_same_bytes_again_make_no_job(node, pacs):
    images = new_study(2)
    node.process(*images)
    assert node.send(*images) == [0, 0]
    assert not node.rows(Job) and len(node.rows(Image)) == 2 and node.states() == ["delivered"]
    assert "come before" in node.events("object.receive")[-1].reason
    assert not node.stray_files()


def test_results_that_the_pacs_routes_back_make_no_job(node, pacs):
    node.process(*new_study())
    coerced = changed(pacs.of("SR")[0], Manufacturer="Archive")
    assert node.send(*pacs.received, coerced) == [0] * (len(pacs.received) + 1)
    assert not node.rows(Job) and len(node.rows(Image)) == 1 and node.states() == ["delivered"]
    assert not node.stray_files()


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless])
def test_a_transcoded_copy_with_more_tags_is_no_new_work(start_node, pacs, syntax):
    senders = [{"ae_title": "US1", "host": "127.0.0.1"}, {"ae_title": "PACS", "host": "127.0.0.1", "archive": True}]
    node, (image,) = start_node(destinations=[pacs.destination()], senders=senders), new_study()
    node.process(image)
    copy = changed(image, IssuerOfPatientID="HOSPITAL", PatientName="QUILLFEATHER^ANN^^", InstitutionName="X")
    if syntax.is_compressed:
        copy.compress(syntax, generate_instance_uid=False)
    else:
        copy.file_meta.TransferSyntaxUID = syntax
    node.process(copy, calling="PACS")
    assert node.analyser.panes == len(pacs.of("SR")) == len(node.rows(Image)) == 1
    assert node.states() == ["delivered"] and node.rows(Image)[0].from_archive
    assert "isn't kept twice" in node.events("object.compare")[0].reason
    assert not node.stray_files()


def test_a_jpeg_that_the_archive_decompressed_is_the_same(node):
    image = as_jpeg(tinted(spot_frame((160, 120, 60, 40)), (1, 0.9, 0.7)), 0.5)
    node.process(image)
    copy = deepcopy(image)
    copy.decompress(generate_instance_uid=False, decoding_plugin="pillow")
    node.process(copy)
    assert node.states(Image) == ["analysed"] and node.analyser.panes == 1


@pytest.mark.parametrize("difference", ["pixels", "scale"])
def test_other_content_under_one_uid_is_kept_and_flagged(node, pacs, difference):
    first, second = new_study(2)
    node.process(first)
    other = changed(first, PixelData=second.PixelData) if difference == "pixels" else deepcopy(first)
    other.SequenceOfUltrasoundRegions[0].PhysicalDeltaX *= 1 + (difference == "scale")
    node.process(other)
    assert node.states(Image) == ["analysed", "conflict"] and len(pacs.of("SR")) == 1
    (event,) = node.events("object.compare", outcome="failure")
    assert event.reason == node.rows(Image)[1].reason
    assert not node.stray_files()


def test_a_whole_copy_takes_the_place_of_a_damaged_one(node, pacs):
    (image,) = new_study()
    node.process(changed(image, PixelData=image.PixelData[:100]))
    assert node.states() == ["failed"]
    node.process(image)
    assert node.states(Image) == ["superseded", "analysed"] and node.states() == ["delivered"]


@pytest.mark.parametrize("correction", [{"PatientID": "P9"}, {"PatientName": "Other^Bea"}])
def test_a_corrected_patient_supersedes_with_a_new_version(start_node, pacs, database_url, correction):
    node, images = start_node(destinations=[pacs.destination()], database_url=database_url), new_study(2)
    node.process(*images)
    node.process(*(changed(image, **correction) for image in images))
    first, second = pacs.of("SR")
    assert all(second[keyword].value == value for keyword, value in correction.items())
    cited = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert cited.ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert node.states() == ["superseded", "delivered"]
    assert [report.version for report in node.rows(Report)] == [1, 2]


def test_results_for_the_wrong_patient_are_not_sent_after_the_correction(node, pacs):
    (image,) = new_study()
    node.send(image)
    node.work("analyse", "report")
    node.process(changed(image, PatientID="P9"))
    assert {dataset.PatientID for dataset in pacs.received} == {"P9"}
    assert {row.state for row in node.rows(Delivery, study_id=1)} == {"cancelled"}


def test_a_correction_that_comes_an_image_at_a_time_holds_until_it_is_whole(node, pacs):
    images = new_study(2)
    node.process(*images)
    node.process(changed(images[0], PatientID="P9"))
    assert node.states() == ["held", "held"]
    node.process(changed(images[1], PatientID="P9"))
    assert node.states() == ["superseded", "delivered"]
    assert [sr.PatientID for sr in pacs.of("SR")] == ["P4711", "P9"]


@pytest.mark.parametrize("other", [{"PatientID": "P9"}, {"PatientName": "Other^Bea"}])
def test_two_patients_in_one_study_are_held_and_then_reported_apart(node, pacs, other):
    ann, bea = new_study(2)
    bea.update(other)
    node.process(ann, bea)
    assert node.states() == ["held", "held"] and not pacs.received
    assert all("Another patient" in event.reason for event in node.events("study.hold"))
    for study in node.rows():
        mending.release(node.node, ADMIN, study.id)
    node.work()
    for sr, image in zip(pacs.of("SR"), (ann, bea), strict=True):
        (cited,) = sr.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
        assert (sr.PatientID, sr.PatientName) == (image.PatientID, image.PatientName)
        assert cited.ReferencedSOPInstanceUID == image.SOPInstanceUID and "PredecessorDocumentsSequence" not in sr
    assert [event.actor for event in node.events("study.release")] == ["admin"] * 2


def test_results_that_a_correction_cancelled_go_when_it_is_undone(node, pacs):
    (image,) = new_study()
    node.send(image)
    node.work("analyse", "report")
    for copy in (changed(image, PatientID="P9"), image):
        node.send(copy)
        node.work("analyse")
    node.work()
    assert node.states() == ["delivered", "superseded"] and len(node.rows(Report)) == 1
    assert [sr.PatientID for sr in pacs.of("SR")] == ["P4711"]


def test_a_correction_stops_a_delivery_that_has_begun(node, pacs):
    (image,) = new_study()

    def correct(event):
        pacs.answer = lambda event: 0
        node.send(changed(image, PatientID="P9"))
        node.work("analyse")
        return 0

    pacs.answer = correct
    node.process(image)
    assert [dataset.Modality for dataset in pacs.received if dataset.PatientID == "P4711"] == ["SR"]


def test_an_original_that_was_corrected_before_it_went_goes_only_as_corrected(start_node, pacs):
    routes = [{"name": "direct", "calling_ae": "US1", "forward": "pacs"}, {"name": "the rest"}]
    node, (image,) = start_node(destinations=[pacs.destination()], routes=routes), new_study()
    node.send(image)
    node.process(changed(image, PatientID="P9"), calling="DESK")
    assert [original.PatientID for original in pacs.of("US")] == ["P9"]


@pytest.mark.parametrize("added", [{}, {"InstitutionName": "X"}])
def test_a_copy_is_analysed_if_the_first_was_only_forwarded(start_node, pacs, added):
    routes = [{"name": "direct", "calling_ae": "US1", "forward": "pacs", "models": []}, {"name": "the rest"}]
    node, (image,) = start_node(destinations=[pacs.destination()], routes=routes), new_study()
    node.process(image)
    for _ in range(2):
        node.process(changed(image, **added), calling="PACS")
    assert node.states(Image) == ["analysed"] and node.analyser.panes == len(pacs.of("SR")) == len(pacs.of("US")) == 1


@pytest.mark.parametrize("added", [{}, {"InstitutionName": "X"}])
def test_a_copy_is_forwarded_if_the_first_was_not(start_node, pacs, added):
    routes = [{"name": "direct", "called_ae": "TO_PACS", "forward": "pacs"}, {"name": "the rest"}]
    node, (image,) = start_node(destinations=[pacs.destination()], routes=routes), new_study()
    node.process(image)
    for _ in range(2):
        node.process(changed(image, **added), called="TO_PACS")
    assert node.analyser.panes == len(pacs.of("SR")) == len(pacs.of("US")) == 1


def test_reprocess_sends_what_todays_route_wants_and_never_got(start_node, pacs):
    node, (image, capture) = start_node(), new_study(2)
    capture.SOPClassUID = capture.file_meta.MediaStorageSOPClassUID = uid.SecondaryCaptureImageStorage
    node.process(image, capture)
    node.reconfigure(destinations=[pacs.destination(kinds="sr")], routes=[{"name": "direct", "forward": "pacs"}])
    for _ in range(2):
        mending.reprocess(node.node, ADMIN, 1)
        node.work()
    assert sorted(dataset.Modality for dataset in pacs.received) == ["SR", "US", "US"]
    assert node.states() == ["delivered"] and len(node.rows(Report)) == 1


@pytest.mark.parametrize(
    ("sop_class", "keyword"),
    [(uid.SecondaryCaptureImageStorage, "PixelData"), (uid.EncapsulatedPDFStorage, "EncapsulatedDocument")],
)
def test_objects_that_are_never_analysed_are_compared_too(node, sop_class, keyword):
    first, second = new_study(2)
    first.SOPClassUID = first.file_meta.MediaStorageSOPClassUID = sop_class
    if keyword != "PixelData":
        first.EncapsulatedDocument = first.PixelData
        del first.PixelData, first.Rows, first.Columns
    node.process(first, changed(first, InstitutionName="X"), changed(first, **{keyword: second.PixelData}))
    assert node.states(Image) == ["skipped", "conflict"]


def test_a_copy_whose_file_is_gone_doesnt_keep_its_study_open(start_node, pacs):
    node, (image,) = start_node(destinations=[pacs.destination()], workers={"max_attempts": 1}), new_study()
    node.send(image, changed(image, InstitutionName="X"))
    (node.node.folder / node.rows(Image)[1].path).unlink()
    node.work()
    assert node.states() == ["delivered"] and not node.rows(Job)


def test_a_copy_that_comes_while_the_first_is_being_skipped_is_analysed(start_node, monkeypatch):
    node, (image,) = start_node(routes=[{"name": "archive", "calling_ae": "PACS"}]), new_study()
    as_stored = tasks.as_stored

    def overtaken(result):
        node.send(image, calling="PACS")
        return as_stored(result)

    monkeypatch.setattr(tasks, "as_stored", overtaken)
    node.process(image)
    assert node.states(Image) == ["analysed"]
