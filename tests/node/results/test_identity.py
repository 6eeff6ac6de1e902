"""Headers as scanners write them."""

import logging
import warnings
from dataclasses import replace

import pydicom
import pytest

from models.findings import ImageResult, Region
from node.images.frames import open_image
from node.results.objects import SourceImage
from node.results.settings import ResultSettings
from tests.support.findings import MODELS, lesion, liver, scaled
from tests.support.needs import real_data
from tests.support.validators import dciodvfy

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TYPE_2 = [
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
]


def rewrite(image, *, drop=(), **raw):
    """Puts bytes in the file as they are."""
    dataset = pydicom.dcmread(image.path)
    for keyword in drop:
        del dataset[keyword]
    for keyword, value in raw.items():
        tag, value = pydicom.tag.Tag(keyword), value + b" " * (len(value) % 2)
        vr = pydicom.datadict.dictionary_VR(tag)
        dataset[tag] = pydicom.dataelem.RawDataElement(tag, vr, len(value), value, 0, False, True)
    dataset.save_as(image.path)


def errors(results, folder):
    return [error for path in results.save(folder) for error in dciodvfy(path)]


def test_absent_attributes_come_back_empty_and_no_identity_is_invented(study, tmp_path):
    rewrite(study.add(liver(), lesion()), drop=[*TYPE_2, "SeriesNumber", "InstanceNumber", "SpecificCharacterSet"])
    results = study.results()
    assert all(dataset[keyword].is_empty for dataset in results.all for keyword in TYPE_2)
    assert errors(results, tmp_path) == []


@pytest.mark.parametrize(
    ("keyword", "sent", "mended"),
    [
        ("PatientSex", b"U", ""),
        ("PatientSex", b"Male", "M"),
        ("PatientSex", b"f", "F"),
        ("PatientBirthDate", b"--", ""),
        ("PatientBirthDate", b"00000000", ""),
        ("PatientBirthDate", b"1970.02.01", "19700201"),
        ("PatientBirthDate", b"01/02/1970", ""),
        ("StudyDate", b"20230230", ""),
        ("StudyTime", b"14:05:59", "140559"),
        ("StudyTime", b"noon", ""),
        ("StudyID", b"0123456789abcdefgh", "0123456789abcdef"),
        ("PatientAge", b"54", None),
    ],
)
def test_an_invalid_value_is_mended_where_its_meaning_is_plain(study, tmp_path, keyword, sent, mended):
    rewrite(study.add(liver()), **{keyword: sent})
    results = study.results()
    assert [dataset.get(keyword) for dataset in results.all] == [mended] * 3
    assert errors(results, tmp_path) == []


YAMADA = "Yamada^Tarou=山田^太郎=やまだ^たろう"
NAMES = [
    ("ISO_IR 144", "Иванов^Пётр", "Иванов^Пётр".encode("iso8859_5")),
    ("ISO IR 144", "Иванов^Пётр", "Иванов^Пётр".encode("iso8859_5")),
    ("ISO-IR 100", "Müller^Jörg", "Müller^Jörg".encode("latin_1")),
    ("", "Müller^Jörg", "Müller^Jörg".encode("latin_1")),
    ("ISO_IR 192", YAMADA, YAMADA.encode()),
    ("\\ISO 2022 IR 87", YAMADA, YAMADA.encode("iso2022_jp")),
    ("ISO_IR 13", "ﾔﾏﾀﾞ^ﾀﾛｳ", "ﾔﾏﾀﾞ^ﾀﾛｳ".encode("shift_jis")),
    (
        "ISO 2022 IR 13\\ISO 2022 IR 87",
        "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎",
        "ﾔﾏﾀﾞ^ﾀﾛｳ=".encode("shift_jis") + b"\x1b$B;3ED\x1b(J^\x1b$BB@O:\x1b(J",
    ),
    ("GB18030", "Wang^XiaoDong=王^小东", "Wang^XiaoDong=王^小东".encode("gb18030")),
    ("\\ISO 2022 IR 149", "Hong^Gildong=洪^吉洞", b"Hong^Gildong=\x1b$)C\xfb\xf3^\x1b$)C\xd1\xce\xd4\xd7"),
]


@pytest.mark.parametrize("institution", ["", "Hôpital Зеленый 病院"])
@pytest.mark.parametrize(("declared", "name", "sent"), NAMES, ids=[declared for declared, _, _ in NAMES])
def test_a_name_reads_back_unchanged_from_every_result(study, declared, name, sent, institution):
    image = study.add(liver(), SpecificCharacterSet=declared.split("\\"), PatientName="#" * len(sent))
    image.path.write_bytes(image.path.read_bytes().replace(b"#" * len(sent), sent, 1))
    results = study.results(ResultSettings(institution=institution))

    assert [str(dataset.PatientName) for dataset in results.all] == [name] * 3
    assert [dataset.get("InstitutionName", "") for dataset in results.all] == [institution] * 3
    if not institution:
        assert all(sent in file for file in results.files)


def test_what_an_archive_matches_on_is_copied_even_if_invalid_and_never_logged(study, caplog):
    sent = {"PatientName": b"SECRET SMITH", "PatientID": b"SECRET" * 12, "AccessionNumber": b"SECRET-0123456789-0"}
    rewrite(study.add(liver(), lesion(), IssuerOfPatientID="WARD"), **sent)
    with caplog.at_level(logging.DEBUG), warnings.catch_warnings(record=True, action="always") as warned:
        results = study.results()

    assert "SECRET" not in caplog.text + "".join(str(warning.message) for warning in warned)
    assert all(value in file for value in (*sent.values(), b"WARD") for file in results.files)


def test_the_patient_comes_from_the_image_that_arrived_last(study):
    study.add(liver(), PatientName="Wrong^Name")
    study.add(liver(), PatientName="Right^Name")
    assert {str(dataset.PatientName) for dataset in study.results().all} == {"Right^Name"}


def test_invalid_uids_are_referred_to_as_they_came(study):
    image = study.add(liver(), lesion())
    rewrite(image, SOPInstanceUID=b"../x", StudyInstanceUID=b"1.02.abc", SeriesInstanceUID=b"1." + b"2" * 70)
    study.images = [replace(image, result=replace(image.result, sop_instance_uid="../x"))]
    results = study.results()
    assert {dataset.StudyInstanceUID for dataset in results.all} == {"1.02.abc"}
    assert results.segs[0].SourceImageSequence[0].ReferencedSOPInstanceUID == "../x"


def test_every_real_scanners_header_gives_valid_results(study, tmp_path):
    paths, found = sorted(real_data("scanner-files").glob("*.dcm")), {}
    for path in paths:
        with open_image(path) as image:
            header, frame, (columns, rows) = image.header, image.frames, image.size
        findings = (scaled(lesion(x=columns / 2, y=rows / 2, frame=frame), (0.3, 0.3)), liver(frame=frame))
        regions = (Region((0, 0, columns - 1, rows - 1), (0.3, 0.3), "A note."),)
        study.images = [
            SourceImage(path, ImageResult(header.SOPInstanceUID, "analysed", None, regions, findings, MODELS))
        ]
        results = study.results()

        assert len(results.groups) == len(results.segs[0].SegmentSequence) == 1
        assert {str(dataset.PatientName) for dataset in results.all} == {str(header.get("PatientName", ""))}
        # Two files have UIDs under an illegal root, and results can only refer to them as they are.
        own_uids = (header.StudyInstanceUID, header.SeriesInstanceUID, header.SOPInstanceUID)
        faults = errors(results, tmp_path / path.stem)
        found[path.name] = [fault for fault in faults if not any(uid in fault for uid in own_uids)]
    assert len(paths) > 20
    assert {name: listed for name, listed in found.items() if listed} == {}


def test_an_issuer_written_as_text_and_not_as_a_sequence_is_left_out(study):
    dataset = pydicom.dcmread((image := study.add(liver(), AccessionNumber="A1")).path)
    dataset.add_new("IssuerOfAccessionNumberSequence", "LO", "WARD")
    dataset.save_as(image.path)
    sr = study.results().sr
    assert (sr.AccessionNumber, sr.get("IssuerOfAccessionNumberSequence")) == ("A1", None)
