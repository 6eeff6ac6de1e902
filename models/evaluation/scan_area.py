"""How well the scan area is outlined, on the bare frame and inside a scanner's screen."""

import numpy as np

from models.data.sets import LIVER_AUL, read_set
from models.evaluation.figures import Picture, Section, estimate, extremes
from models.evaluation.overlap import mean_iou
from models.evaluation.trial import Trial, dice
from models.pane import Pane
from models.simulation.screen import in_screen


def scan_area_section(trial: Trial) -> Section:
    rng = np.random.default_rng(0)
    bare, screened, pictures = [], [], []
    for example in read_set(trial.data, LIVER_AUL, trial.split):
        if example.scan is None:
            continue
        plain = example.read()
        bare.append((example.group, dice(trial.analyser.scan_areas(Pane(plain)), [example.scan], plain)))
        pixels, offset = in_screen(plain, example.scan, rng)
        found, truth = trial.analyser.scan_areas(Pane(pixels)), [example.scan + offset]
        screened.append((example.group, dice(found, truth, pixels)))
        pictures.append((screened[-1][1], Picture(example.name, pixels, truth, found)))
    figures = [
        estimate("scan_iou", "Scan area: IoU (the first stage alone)", mean_iou, bare),
        estimate("scan_iou_in_screen", "The same, inside a simulated scanner's screen", mean_iou, screened),
    ]
    return Section("Scan area", ("scan_area",), figures, pictures=extremes("Scan area", pictures))
