"""Grad-CAM from the console's request, through a job row, to the picture; and from `analyze`."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from db import jobs
from db.base import now
from db.tables import Image
from models.findings import LIVER_MASS
from tests.support.command import sononode
from tests.support.console import Site
from tests.support.dicom import ScriptedAnalyser, save
from tests.support.findings import lesion, liver
from tests.support.node import new_study
from tests.support.tiny import tiny_bundle
from workers import explanation, tasks


@pytest.fixture
def analyser(monkeypatch):
    """It finds masses without a network, in the name of a tiny one."""
    bundle = tiny_bundle(LIVER_MASS)
    monkeypatch.setattr(explanation, "bundles_in_use", lambda _: {LIVER_MASS: bundle})

    class Named(ScriptedAnalyser):
        algorithm = bundle.algorithm

        def analyse(self, panes):
            return [[replace(one, algorithm=self.algorithm) for one in found] for found in super().analyse(panes)]

        def scan_areas(self, pane):
            return []

    return Named()


def is_side_by_side(png):
    plain, heated = np.hsplit(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR), 2)
    return not np.ptp(plain, axis=2).any() and plain.std() > 0 and not np.array_equal(plain, heated)


def test_a_reader_asks_and_a_worker_answers(tmp_path, analyser):
    site = Site(tmp_path)
    number = site.add_study()
    image = site.add_image(number, liver(), lesion(algorithm=analyser.algorithm), lesion(x=60))
    with site.node.write() as session:
        session.get_one(Image, image).analysed_at = now()
    reader, (organ, mass, older) = (
        site.client("radiologist"),
        (f"/images/{image}/explanation?finding={n}" for n in range(3)),
    )
    assert mass in reader.get(f"/studies/{number}/findings").text
    assert reader.submit(organ).status_code == 404
    assert "Make the picture" in reader.get(mass).text

    assert reader.submit(mass).status_code == reader.submit(older).status_code == 303
    assert 'http-equiv="refresh"' in reader.get(mass).text
    site.work(jobs.ANALYSE, lambda node, claim: tasks.analysis_task(node, lambda: analyser).run(claim))
    assert is_side_by_side(reader.get(f"{mass}&picture=1").content)
    assert "The mass model has changed" in reader.get(older).text

    with site.node.write() as session:
        session.get_one(Image, image).analysed_at = now()
    assert reader.get(f"{mass}&picture=1").status_code == 404


def test_analyze_writes_one_only_when_asked(tmp_path, analyser, monkeypatch):
    monkeypatch.setattr("workers.bundles.load_analyser", lambda _: analyser)
    file = save(new_study()[0], tmp_path / "in.dcm")
    sononode("analyze", file, "--out", tmp_path / "plain")
    sononode("analyze", file, "--out", tmp_path / "explained", "--explain")
    (picture,) = tmp_path.rglob("*grad-cam*")
    assert picture.is_relative_to(tmp_path / "explained") and is_side_by_side(picture.read_bytes())
