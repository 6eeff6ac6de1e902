"""An evaluation as JSON, as one self-contained page, and as the last section of each bundle's card."""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader

from models.bundle import CARD, EVALUATION, Bundle, bundle_folders
from models.evaluation.cysts import caliper_section, simulated_cyst_section
from models.evaluation.false_findings import false_lesion_section, view_section
from models.evaluation.figures import Picture, Section
from models.evaluation.hydronephrosis import crop_section, inset_section
from models.evaluation.kidney import kidney_section
from models.evaluation.liver import liver_section, mass_section
from models.evaluation.scan_area import scan_area_section
from models.evaluation.trial import Trial

SECTIONS: tuple[Callable[[Trial], Section], ...] = (
    scan_area_section,
    view_section,
    liver_section,
    mass_section,
    kidney_section,
    crop_section,
    inset_section,
    simulated_cyst_section,
    caliper_section,
    false_lesion_section,
)
FIGURES_HEADING = "## Figures"
PICTURE_WIDTH = 480


def evaluate(trial: Trial) -> list[Section]:
    return [section(trial) for section in SECTIONS]


def write_report(trial: Trial, sections: Sequence[Section], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "evaluation.json").write_text(_json(trial, sections), encoding="utf-8")
    template = Environment(loader=PackageLoader("models.evaluation", "."), autoescape=True).get_template("page.html")
    page = template.render(split=trial.split, algorithms=trial.analyser.algorithms, sections=sections, jpeg=_jpeg)
    (folder / "evaluation.html").write_text(page, encoding="utf-8")


def record(trial: Trial, sections: Sequence[Section], folder: Path) -> None:
    """Store each bundle's own figures in it, and put them at the end of its card in place of any that were there."""
    for bundle in bundle_folders(folder):
        _record(trial, sections, bundle)


def _record(trial: Trial, sections: Sequence[Section], folder: Path) -> None:
    bundle, card = Bundle.load(folder), folder / CARD
    own = [section for section in sections if bundle.metadata.name in section.bundles]
    lines = [
        card.read_text(encoding="utf-8").split(FIGURES_HEADING)[0].rstrip(),
        f"\n{FIGURES_HEADING}\n",
        f"From `sononode evaluate` on the {trial.split} splits, through the served analysis unless a row says",
        "otherwise. Intervals are 95%, resampled by group.",
    ]
    for section in own:
        lines += [f"\n| {section.title} | Value | Interval | Count |", "|---|---|---|---|"]
        lines += [
            f"| {one.label} | {one.text(one.value)} | {one.text(one.low)} to {one.text(one.high)} | {one.count} |"
            for one in section.figures
            if one.value is not None
        ]
    card.write_text("\n".join(lines) + "\n", encoding="utf-8")
    inference = bundle.inference.model_dump(mode="json")
    (folder / EVALUATION).write_text(_json(trial, own, inference=inference), encoding="utf-8")


def _json(trial: Trial, sections: Sequence[Section], **more: Any) -> str:
    figures = {
        one.key: {"label": one.label, "value": one.value, "interval": [one.low, one.high], "count": one.count}
        for section in sections
        for one in section.figures
    }
    bundles = [asdict(algorithm) for algorithm in trial.analyser.algorithms]
    return json.dumps({"split": trial.split, "bundles": bundles, **more, "figures": figures}, indent=1) + "\n"


def _jpeg(picture: Picture) -> str:
    """The label in green and the finding in magenta, in base 64."""
    zoom = PICTURE_WIDTH / picture.pixels.shape[1]
    small = cv2.resize(picture.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    canvas = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR)
    for rings, colour in ((picture.truth, (80, 220, 80)), (picture.found, (255, 90, 255))):
        sixteenths = [np.rint((ring * zoom - 0.5) * 16).astype(np.int32) for ring in rings]
        cv2.polylines(canvas, sixteenths, True, colour, 1, cv2.LINE_AA, shift=4)
    return base64.b64encode(cv2.imencode(".jpg", canvas)[1].tobytes()).decode()
