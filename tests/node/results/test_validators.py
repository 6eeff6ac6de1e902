"""Every kind of object before two validators that share no code with ours."""

from datetime import UTC, datetime

import pydicom
import pytest

from models.findings import HYDRONEPHROSIS, RENAL_CYST
from node.results import codes
from node.results.objects import Verification
from node.results.report import Report
from node.results.settings import ResultSettings
from tests.support.findings import Study, kidney, lesion, liver, oval
from tests.support.validators import dciodvfy, pixelmed


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The files of each kind of report, its SR first."""
    folder = tmp_path_factory.mktemp("reports")
    full, healthy, unscaled = (Study(folder / name) for name in "abc")
    full.add(liver(), lesion(), lesion(x=80, width=20, height=16, assessment="indeterminate"))
    full.add(kidney(side="left"), oval(RENAL_CYST, side="left"), oval(HYDRONEPHROSIS, side="left"), scale=(0.4, 0.3))
    full.add(liver(frame=2), lesion(frame=2), kidney(frame=3), frames=3)
    full.add(liver(), oval("a_kind_that_a_site_adds"), shape=(241, 323))
    full.add(skipped="The image is elastography.")
    healthy.add(liver(), kidney(measured=False))
    unscaled.add(liver(), lesion(), kidney(), scale=None)

    first = full.results()
    review = Verification("Reader^Rae", datetime.now(UTC), frozenset({Report.of(full.images).entries[0].key}))
    reports = {
        "lesions": first,
        "none": healthy.results(),
        "no scale": unscaled.results(),
        "second version": full.results(version=2, predecessor=first.predecessor),
        "reviewed": full.results(ResultSettings(institution="St Anne's", uid_root="1.2.826.0.1.99"), review),
    }
    full.images = full.images[-1:]
    reports["withdrawn"] = full.results(version=2, predecessor=first.predecessor)
    return {name: results.save(folder / name) for name, results in reports.items()}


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
