from dataclasses import replace

import numpy as np
import pytest

from models.networks.spec import CLASSES, HEALTHY
from node.images.limits import Limits
from node.images.wrap import wrap_frames
from node.results.objects import SourceImage
from node.results.report import Report
from node.results.wording import kind_of
from tests.support.dicom import ScriptedAnalyser, dual_screen, save, spot_frame, tinted
from tests.support.findings import KIDNEY_MODEL, kidney, oval
from workers.analysis import analyse_file

FRAME = spot_frame(shape=(120, 160))


def says(images, name):
    return [text for code, text in Report.of(images).lines if code.meaning == name]


def analysed(image, folder, analyser):
    path = save(image, folder / "image.dcm")
    return [SourceImage(path, analyse_file(path, analyser, Limits()))]


@pytest.mark.parametrize(
    ("kidneys", "words"),
    [
        ([kidney(side="right"), kidney(side="left")], ""),
        ([kidney(side="right"), kidney(side="right")], "Only the right one was seen. "),
        ([kidney(side="right"), kidney()], "The images don't state that both were seen. "),
        ([kidney(side="right"), kidney(side="left", measured=False)], "No length for the left one. "),
    ],
)
def test_none_found_never_speaks_for_a_kidney_that_was_not_seen(study, kidneys, words):
    for each in kidneys:
        study.add(each)
    assert says(study.images, "Summary")[1] == (
        f"Kidney seen on 2 images (series 1, images 1-2). {words}No hydronephrosis found. No renal cyst found."
    )


@pytest.mark.parametrize("kind", sorted(set(CLASSES) - {HEALTHY}))
def test_each_class_that_a_site_can_train_is_summarised_with_the_kidney(study, kind):
    model = replace(KIDNEY_MODEL, kinds=(kind,))
    study.add(kidney(side="left"), oval(kind, side="left", algorithm=model))
    [image] = study.images
    result = replace(image.result, algorithms=(*image.result.algorithms, model))
    assert f"{kind_of(kind).name.capitalize()}: L1." in says([replace(image, result=result)], "Summary")[1]


def test_the_report_counts_the_frames_that_the_models_were_given(tmp_path):
    analyser = ScriptedAnalyser()
    images = analysed(wrap_frames(np.stack([FRAME] * 40), 0.4, FrameTime=100), tmp_path, analyser)
    assert analyser.panes == 20
    assert says(images, "Looked for")[1].startswith("In 1 clip, 20 of 40 frames were looked at.")


@pytest.mark.parametrize(("tint", "start"), [((1, 1, 1), "None"), ((1, 0.6, 0.2), "Part of 1 split screen (series 1,")])
def test_a_pane_that_was_left_out_is_owned_up_to(tmp_path, tint, start):
    images = analysed(dual_screen(tinted(FRAME, tint), 0.4, tinted(FRAME), 0.4), tmp_path, ScriptedAnalyser())
    (sentence,) = says(images, "Images not analysed")
    assert sentence.startswith(start)
