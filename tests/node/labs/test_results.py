"""From a message or a file to the factors of one image."""

import hl7
import pytest
from pydicom import Dataset

from models.findings import Factor
from node.config.labs import LabSettings
from node.errors import NodeError
from node.labs.matching import Matcher
from node.labs.oru import read_results
from node.labs.sheet import read_labs
from node.labs.values import LabFault, read_value
from tests.support.dicom import item
from tests.support.labs import obx, oru

USUAL = LabSettings()


def factors(labs, settings=USUAL, **attributes):
    header = Dataset()
    header.update({"PatientID": "P1", "PatientBirthDate": "19600102", "StudyDate": "20260310"} | attributes)
    return {factor.name: factor for factor in Matcher.among(labs, settings).factors(header)}


def afp(*messages, settings=USUAL, **attributes):
    labs = [lab for message in messages for lab in read_results(hl7.parse(message), settings).labs]
    return factors(labs, settings, **attributes)["afp"].value


@pytest.mark.parametrize(
    ("test", "text", "unit", "expected"),
    [
        ("afp", "100", "[IU]/mL", (121, "")),
        ("afp", "< 2,0", "\u00b5g/L", (2, "<")),
        ("afp", ">60500", "mcg/l", (60500, ">")),
        ("alb", "4.2", "g/dL", (42, "")),
        ("alt", "0,505", "\u03bckat/L", (30.3, "")),
        ("tbil", "1.5", "MG/DL", (25.656, "")),
        ("hbsag", "Non-Reactive", "", (0, "")),
        ("hbsag", "POSITIVE", "", (1, "")),
        ("hbsag", "weakly reactive", "", (None, "")),
        ("ast", "haemolysed", "U/L", (None, "")),
    ],
)
def test_values_come_out_in_the_models_units(test, text, unit, expected):
    assert read_value(test, text, unit) == expected


@pytest.mark.parametrize(
    ("test", "text", "unit", "cause"),
    [
        ("afp", "1,200", "ng/mL", "thousands"),
        ("afp", "12", "", "must be in"),
        ("afp", "-3", "ng/mL", "plain number"),
        ("afp", "5-10", "ng/mL", "plain number"),
        ("alb", "4.2", "g/L", "check its unit"),
        ("alb", "30", "mg/L", "must be in"),
        ("tbil", "12", "mmol/L", "must be in"),
        ("hbsag", "0.4", "S/CO", "cut-off"),
    ],
)
def test_a_doubtful_value_is_refused(test, text, unit, cause):
    with pytest.raises(LabFault, match=cause):
        read_value(test, text, unit)


def test_only_the_same_id_from_the_same_issuer_is_the_patient():
    north = oru(patient="P1^^^NORTH^MR")
    assert afp(oru()) == afp(north, IssuerOfPatientID="NORTH") == 412
    assert afp(north, settings=LabSettings(default_issuer="NORTH")) == 412
    assert afp(oru(patient="777^^^SSA^SS~P1^^^^MR")) == 412
    for message, attributes in [
        (north, {}),
        (north, {"IssuerOfPatientID": "SOUTH"}),
        (oru(), {"IssuerOfPatientID": "NORTH"}),
        (oru(patient="P1^^^&1.2.3&ISO^MR"), {}),
        (oru(patient="P1^^^^AN~P2^^^^MR"), {}),
        (oru(patient="0P1"), {}),
        (oru(patient=""), {"PatientID": ""}),
        (oru(born="19710304"), {}),
    ]:
        assert afp(message, **attributes) is None, (message, attributes)


def test_an_issuer_with_only_a_universal_id_is_not_taken_for_none():
    issued = {"IssuerOfPatientIDQualifiersSequence": [item(UniversalEntityID="1.2.3", UniversalEntityIDType="ISO")]}
    assert (afp(oru(), **issued), afp(oru(patient="P1^^^&1.2.3&ISO^MR"), **issued)) == (None, 412)


def test_two_people_under_one_id_give_nothing_to_an_image_without_a_birth_date():
    other = oru(obx(value="3"), born="19710304", taken="20260305", order="O2")
    assert (afp(oru(), PatientBirthDate=""), afp(oru(), other, PatientBirthDate="")) == (412, None)


def test_each_result_in_a_message_stays_with_its_own_patient():
    both = oru() + "\r" + oru(obx(value="3"), patient="P2").partition("\r")[2]
    assert (afp(both), afp(both, PatientID="P2")) == (412, 3)


@pytest.mark.parametrize(
    ("day", "expected"), [("20260228", None), ("20260301", 412), ("20260331", 412), ("20260401", None), ("", None)]
)
def test_a_value_counts_from_its_day_to_the_age_limit(day, expected):
    assert afp(oru(), StudyDate=day) == expected


def test_the_newest_specimen_counts_in_whatever_order_they_come():
    assert afp(oru(obx(value="9"), taken="20260305", order="O2"), oru()) == 9


def test_a_correction_outranks_the_original_even_if_that_is_sent_again():
    again = oru(sent="202603091200")
    assert afp(oru(), oru(obx(value="4.12", status="C"), taken="202603010700"), again) == 4.12
    assert afp(oru(), oru(obx(value="4.12", unit="?", status="C")), again) is None
    assert afp(oru(), oru(obx(status="W")), again) is None


def test_only_final_results_under_known_codes_count():
    assert afp(oru(obx(status="P"))) is None
    assert afp(oru(obx("AFP^AFP^L"))) is afp(oru(obx("1834-1^Local^L"))) is None
    assert afp(oru(obx("AFP^AFP^L")), settings=LabSettings(codes={"AFP": "AFP"})) == 412
    assert afp(oru(obx("X9^AFP^L^1834-1^AFP^LN", ">^1000", kind="SN"))) == 1000
    assert afp(oru(obx(value="^1^:^128", kind="SN"))) is afp(oru(obx(value="4~5"))) is afp(oru(taken="2026")) is None


def test_age_and_sex_come_from_the_image():
    assert [factors([], PatientSex="M")[name].value for name in ("age", "sex")] == [66, 1]
    assert [factors([], PatientBirthDate="19000101", PatientSex="O")[name].value for name in ("age", "sex")] == [
        None
    ] * 2
    assert factors([], PatientBirthDate="", PatientAge="030M")["age"].value == 2


def test_a_spreadsheets_file_reads_as_a_clean_one(tmp_path):
    file = tmp_path / "labs.csv"
    file.write_bytes("\ufeffPatient ID;Test;Value;Unit;Taken\r\n P1 ;Albumin;4,2;g/dl;2026/03/01\r\n;;;;\r\n".encode())
    assert factors(read_labs(file, USUAL))["alb"] == Factor("alb", 42, "", "2026-03-01")


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_point_may_group_thousands_where_cells_do_not_end_at_commas(tmp_path, delimiter):
    (file := tmp_path / "labs.csv").write_text(
        "patient_id,test,value,unit,taken\nP1,AFP,1.200,ng/mL,2026-03-01".replace(",", delimiter)
    )
    with pytest.raises(NodeError, match="thousands"):
        read_labs(file, USUAL)


def test_every_faulty_line_is_listed_and_nothing_is_read(tmp_path):
    lines = {
        "P1,AFP,5,ng/mL,03/04/2026": "year first",
        "P1,AFP,1,200,ng/mL,2026-03-01": "more cells",
        "1.23457E+11,AFP,5,ng/mL,2026-03-01": "rounded",
        "P1,sodium,140,mmol/L,2026-03-01": "no test",
        "P1,CEA,6,ug/L,2026-03-01": "another value",
    }
    (file := tmp_path / "labs.csv").write_text(
        "\n".join(["patient_id,test,value,unit,taken", "P1,CEA,5,ug/L,2026-03-01", *lines])
    )
    with pytest.raises(NodeError) as raised:
        read_labs(file, USUAL)
    for number, (said, cause) in enumerate(zip(str(raised.value).splitlines()[1:], lines.values(), strict=True), 3):
        assert f"line {number}: " in said and cause in said
