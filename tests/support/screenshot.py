"""Takes the manual's screenshot: `python -m tests.support.screenshot PICTURE.png [FILE.dcm ...]`.

The shipped models analyse the files, or the demo's study, and OHIF shows the results from an Orthanc.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from models.analyser import Analyser
from node.images.limits import Limits
from node.results.build import build_objects
from node.results.objects import SourceImage
from node.results.report import Report
from node.results.settings import ResultSettings
from ops.demo.study import write_phantom_study
from tests.support.browser import chromium, open_page
from tests.support.findings import Results
from tests.support.ohif import Viewer, serve_ohif
from tests.support.servers import Orthanc
from workers.analysis import analyse_file


def screenshot(picture, paths, folder):
    analyser = Analyser.load()
    report = Report.of([SourceImage(path, analyse_file(path, analyser, Limits())) for path in paths])
    results = Results(build_objects(report, ResultSettings()))
    with (
        Orthanc(folder / "orthanc") as orthanc,
        serve_ohif(orthanc) as address,
        chromium(webgl=True) as browser,
        open_page(browser, 1400, 800) as (page, errors),
    ):
        for path in (*paths, *results.save(folder / "results")):
            orthanc.upload(path)
        viewer = Viewer(page, address, results.sr.StudyInstanceUID)
        viewer.load(results.sr.SeriesDescription)
        viewer.load(results.segs[0].SeriesDescription)
        viewer.masks(results.segs[0].SeriesDescription)
        page.locator("[data-cy=trackedMeasurements-btn]").click()
        for label in reversed(results.labels):
            viewer.visit(label)
        page.mouse.move(700, 0)
        page.wait_for_timeout(2000)
        page.screenshot(path=picture)
        assert errors + viewer.complaints() == []


if __name__ == "__main__":
    picture, *files = map(Path, sys.argv[1:])
    with TemporaryDirectory() as folder:
        screenshot(picture, files or write_phantom_study(Path(folder))[0], Path(folder))
