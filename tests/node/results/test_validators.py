"""Every kind of object before two validators that share no code with ours."""

import pydicom

from node.results import codes
from tests.support.validators import dciodvfy, pixelmed


def altered(path, folder, change):
    change(dataset := pydicom.dcmread(path))
    dataset.save_as(copy := folder / f"{change.__name__}.dcm")
    return copy


def test_dciodvfy_finds_no_error_in_any_object(files, tmp_path):
    paths = [path for report in files.values() for path in report]
    assert {path: errors for path in paths if (errors := dciodvfy(path))} == {}

    def without_modality(dataset):
        del dataset.Modality

    assert dciodvfy(altered(paths[0], tmp_path, without_modality))


def test_pixelmed_finds_no_error_in_any_sr(files, tmp_path):
    def under_the_usual_title(sr):
        """PixelMed applies the template's rules under this title alone."""
        title = sr.ConceptNameCodeSequence[0]
        title.CodeValue, title.CodingSchemeDesignator, title.CodeMeaning = codes.REPORT[:3]

    def without_content(sr):
        del sr.ContentSequence[-2:]

    reports = [report[0] for report in files.values()] + [altered(files["none"][0], tmp_path, under_the_usual_title)]
    broken = altered(files["lesions"][0], tmp_path, without_content)
    assert [path for path, errors in pixelmed([*reports, broken]).items() if errors] == [broken]
