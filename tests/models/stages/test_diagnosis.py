"""The stage round a scripted network that is sure of every class, in the upper left of the kidney."""

from types import SimpleNamespace

import numpy as np
import pytest

from models.findings import HYDRONEPHROSIS, Algorithm
from models.networks.spec import CLASSES, REGION_MAPS, DiagnosisSpec, NetworkSpec
from models.pane import Pane
from models.runtime.runner import Runner
from models.runtime.steps import run
from models.stages.diagnosis import find_diagnoses

KIDNEY = np.array([[100, 100], [420, 100], [420, 260], [100, 260]], float)


def diagnosed(trained, kinds=CLASSES, report=0.5, least_dilation=0.025):
    def forward(inputs):
        maps = [np.where(one[0, 2::4, 2::4] > 1, 6.0, -6.0) for one in inputs]
        return [{"attention": np.full(len(CLASSES), 2.0), "maps": np.stack([one] * 8)} for one in maps]

    spec = NetworkSpec(
        backbone="resnet18",
        depth=2,
        input_size=(64, 64),
        maps=REGION_MAPS,
        scores=CLASSES,
        diagnosis=DiagnosisSpec(classes=trained),
    )
    pixels = np.zeros((400, 500), np.uint8)
    pixels[120:160, 140:220] = 200
    reading = SimpleNamespace(pane=Pane(pixels, origin=(1000, 0)), scan=KIDNEY, organ=lambda _: [KIDNEY])
    settings = {"margin": 0, "report": report, "least_dilation": least_dilation}
    runner = Runner(Algorithm("test", "1", "", kinds), spec, settings, forward)
    return run(find_diagnoses(runner, reading))


def bounds(finding):
    return [*np.min(finding.outlines[0], axis=0), *np.max(finding.outlines[0], axis=0)]


def test_only_trained_classes_are_reported_and_their_regions_land_on_the_source():
    lesions = diagnosed((HYDRONEPHROSIS,))
    [finding] = lesions.findings
    assert (finding.kind, list(lesions.organ_scores)) == (HYDRONEPHROSIS, [HYDRONEPHROSIS])
    assert bounds(finding) == pytest.approx([1140, 120, 1220, 160], abs=3)


def test_the_kidney_keeps_its_score_below_the_threshold():
    lesions = diagnosed((HYDRONEPHROSIS,), report=0.9)
    assert (lesions.findings, lesions.organ_scores) == ([], {HYDRONEPHROSIS: pytest.approx(0.88, abs=0.01)})


def test_a_sliver_of_fluid_is_no_hydronephrosis():
    assert diagnosed((HYDRONEPHROSIS,), least_dilation=0.1).findings == []


def test_a_global_class_takes_the_kidneys_outline_and_healthy_is_no_finding():
    lesions = diagnosed(CLASSES, kinds=("healthy", "hyperechoic_cortex"))
    [finding] = lesions.findings
    assert (finding.kind, bounds(finding)) == ("hyperechoic_cortex", [1100, 100, 1420, 260])
    assert set(lesions.organ_scores) == {"healthy", "hyperechoic_cortex"}
