"""The manual's tables, held against what is really written."""

import pydicom
from pydicom.sr._concepts_dict import concepts

from node.results.codes import PRIVATE_SCHEME
from node.results.settings import ResultSettings
from tests.support.manual import rows


def codes_in(paths):
    items = (item for path in paths for each in pydicom.dcmread(path).iterall() if each.VR == "SQ" for item in each)
    return {(item.CodeValue, item.CodingSchemeDesignator, item.CodeMeaning) for item in items if "CodeValue" in item}


def test_the_table_of_codes_has_every_code_of_the_sr_and_no_other(files):
    listed = [tuple(row[:3]) for row in rows("sr-codes.md", "Code")]
    assert sorted(listed) == sorted(codes_in(report[0] for report in files.values()))


def test_standard_codes_mean_what_the_standard_says(files):
    known = {
        (value, scheme, meaning.lower())
        for scheme, by_name in concepts.items()
        for entries in by_name.values()
        for value, (meaning, _) in entries.items()
    }
    used = codes_in(path for report in files.values() for path in report)
    unknown = {meaning for value, scheme, meaning in used if (value, scheme, meaning.lower()) not in known}
    private = {meaning for _, scheme, meaning in used if scheme == PRIVATE_SCHEME}
    not_in_pydicom = {"Hydronephrosis", "English (United States)", "Qualitative Evaluations", "range: 0:1"}
    worded_otherwise = {"Source", "millimeter"}
    assert unknown - private == not_in_pydicom | worded_otherwise


def test_the_table_of_settings_has_every_key_with_its_default():
    listed = {key: default for key, default, _ in rows("results.md", "Key in [results]")}
    assert listed == {key: str(value) for key, value in ResultSettings()}
