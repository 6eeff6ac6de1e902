from datetime import UTC, datetime

import pytest

from models.findings import HYDRONEPHROSIS, RENAL_CYST
from node.results.objects import Verification
from node.results.report import Report
from node.results.settings import ResultSettings
from tests.support.findings import Study, kidney, lesion, liver, oval


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path / "study")


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The files of each kind of report, its SR first."""
    folder = tmp_path_factory.mktemp("reports")
    full, healthy, unscaled = (Study(folder / name) for name in "abc")
    full.add(liver(), lesion(), lesion(x=80, width=20, height=16, assessment="indeterminate"))
    full.add(kidney(side="left"), oval(RENAL_CYST, side="left"), oval(HYDRONEPHROSIS, side="left"), scale=(0.4, 0.3))
    full.add(liver(frame=2), lesion(frame=2), kidney(frame=3, side="right"), frames=3)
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
