"""The real OHIF viewer, served on loopback in front of an Orthanc, and what a reader does in it."""

import json
import threading
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.needs import ROOT, missing

FOLDER = ROOT / "build" / "ohif"
CONFIG = {
    "routerBasename": None,
    "extensions": [],
    "modes": [],
    "showStudyList": False,
    "maxNumberOfWebWorkers": 1,
    "investigationalUseDialog": {"option": "never"},
    "defaultDataSourceName": "pacs",
    "dataSources": [
        {
            "namespace": "@ohif/extension-default.dataSourcesModule.dicomweb",
            "sourceName": "pacs",
            "configuration": {
                "name": "pacs",
                "qidoRoot": "/dicom-web",
                "wadoRoot": "/dicom-web",
                "imageRendering": "wadors",
                "thumbnailRendering": "wadors",
                "enableStudyLazyLoad": False,
                "omitQuotationForMultipartRequest": True,
                "bulkDataURI": {"enabled": True},
            },
        }
    ],
}


class _Handler(SimpleHTTPRequestHandler):
    """The viewer's files and Orthanc's DICOMweb, from one origin."""

    def __init__(self, *arguments, orthanc):
        self.orthanc = orthanc
        super().__init__(*arguments, directory=FOLDER)

    def do_GET(self):
        if self.path.startswith("/dicom-web/"):
            with closing(HTTPConnection("127.0.0.1", self.orthanc.http_port)) as connection:
                connection.request("GET", self.path, headers={name: self.headers[name] for name in ("Accept", "Host")})
                response = connection.getresponse()
                self._answer(response.status, response.headers["Content-Type"], response.read())
        elif self.path == "/app-config.js":
            self._answer(200, "text/javascript", f"window.config = {json.dumps(CONFIG)};".encode())
        else:
            if self.path.startswith("/viewer"):
                self.path = "/index.html"
            super().do_GET()

    def _answer(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_ohif(orthanc):
    """The viewer's address."""
    if not (FOLDER / "fetched").exists():
        missing("OHIF is absent: run tests/support/fetch_ohif.sh")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, orthanc=orthanc)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Viewer:
    """A study open in OHIF."""

    def __init__(self, page, address, study_uid):
        self.page = page
        self._thumbnails = page.locator("[data-cy=study-browser-thumbnail-no-image]")
        page.add_init_script(path=Path(__file__).with_name("ohif.js"))
        page.goto(f"{address}/viewer?StudyInstanceUIDs={study_uid}")
        self.until("probe.shown()")

    def series(self):
        """The descriptions of the SR and SEG series, from the top."""
        return self._thumbnails.locator("[data-cy=series-description-label]").all_inner_texts()

    def open(self, description):
        self._thumbnails.filter(has=self.page.get_by_text(description, exact=True)).dblclick()

    def load(self, description):
        """Opens an SR or SEG series, and agrees to load it."""
        self.open(description)
        button = self.page.locator("[data-cy=yes-hydrate-btn]")
        button.click()
        button.wait_for(state="detached")

    def until(self, expression, argument=None):
        return self.page.wait_for_function(expression, arg=argument, polling=200).json_value()

    def visit(self, label):
        """The measurement as OHIF has it once it was visited, which is when OHIF measures it for itself."""
        index = self.until("label => probe.measurements().findIndex(each => each.label === label) + 1", label) - 1
        self.page.evaluate("index => probe.visit(index)", index)
        return self.until("index => probe.visited(index)", index)

    def masks(self, description):
        """The flat indices of the pixels that OHIF paints, by segment label, image and frame."""
        masks = self.until("description => probe.masks(description)", description)
        return {(mask["label"], mask["image"], mask["frame"]): json.loads(f"[{mask['pixels']}]") for mask in masks}

    def complaints(self):
        """OHIF shows some failures on the page alone."""
        return self.page.locator("[data-sonner-toast]:not([data-type=success], [data-type=info])").all_inner_texts()
