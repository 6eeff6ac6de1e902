"""Grad-CAM for a mass that has been reported: for `analyze`, and as the job that the console asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from db import explanations, jobs
from db.tables import Image
from models.character.subject import outline_on
from models.errors import ModelError
from models.findings import LIVER_MASS, Finding
from node.context import Node
from node.logs import describe, log
from node.sources import result_of
from workers.bundles import bundles_in_use
from workers.panes import read_panes, scan_round

if TYPE_CHECKING:
    from models.analyser import Analyser

Explain = Callable[[Path, Finding], bytes]
"""From a file and one of its masses to a PNG."""

OTHER_MODEL = "The mass model has changed since this image was analysed: have the study analysed again."


def explainer(data_dir: Path, analyser: "Analyser") -> Explain:
    from models.character.gradcam import Explainer  # MONAI takes seconds to import

    loaded = Explainer.of(bundles_in_use(data_dir)[LIVER_MASS])

    def explain(path: Path, mass: Finding) -> bytes:
        if mass.algorithm.weights_sha256 != loaded.bundle.metadata.weights_sha256:
            raise ModelError(OTHER_MODEL)
        (pane,) = read_panes(path, mass.region, [mass.frame])
        return loaded.picture(mass, pane, scan_round(analyser, pane, outline_on(pane, mass)))

    return explain


def answer(node: Node, claim: jobs.Claim, image: Image, analyser: "Analyser") -> None:
    """Make the pictures that the image is owed. One that can't be made gets its reason, and isn't tried again."""
    with node.database.read() as session:
        waiting = explanations.waiting(session, image)
    for row in waiting:
        try:
            mass = result_of(image).findings[row.finding]
            row.picture = explainer(node.settings.data_dir, analyser)(node.folder / image.path, mass)
        except Exception as error:
            log.exception("Image %d couldn't be explained.", image.id)
            row.error = describe(error)
    with node.write() as session:
        jobs.finish(session, claim)
        for row in waiting:
            session.merge(row)


def give_up(node: Node, claim: jobs.Claim, image: Image, reason: str) -> None:
    with node.write() as session:
        jobs.finish(session, claim)
        for row in explanations.waiting(session, image):
            row.error = reason
