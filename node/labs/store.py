"""Keeping laboratory results, and mending the reports that used one which no longer stands."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import select

from db import labs, studies
from db.audit.actions import Action
from db.base import now
from db.labs import Lab
from db.tables import Study
from node.context import Node, Person
from node.errors import NodeError
from node.images.header import read_header
from node.labs.matching import Matcher, as_factor
from node.mending import reprocess
from node.results.objects import SourceImage
from node.sources import source_images


def matcher(node: Node) -> Matcher:
    def labs_of(patient_id: str) -> list[Lab]:
        with node.database.read() as session:
            return labs.labs_of(session, patient_id)

    return Matcher(node.settings.labs, labs_of)


def keep(node: Node, results: Sequence[Lab], by: Person, source: str) -> None:
    """Each patient's results commit with their event. Keeping the same ones again changes nothing that is read."""
    by_patient: dict[str, list[Lab]] = {}
    for lab in results:
        by_patient.setdefault(lab.patient_id, []).append(lab)
    for patient_id, theirs in by_patient.items():
        with node.write() as session:
            session.add_all(theirs)
            details = {"source": source, "tests": [lab.test for lab in theirs]}
            node.record(session, Action.LAB_RECEIVE, by=by, patient_id=patient_id, details=details)
        for study_id in _outdated(node, patient_id):
            with suppress(NodeError):  # retention has deleted its images meanwhile
                reprocess(node, by, study_id)


def _outdated(node: Node, patient_id: str) -> list[int]:
    """The patient's studies that were scored with a value which has since been corrected or withdrawn.

    A value that is old enough to have been deleted was neither.
    """
    oldest = f"{now() - timedelta(days=node.settings.labs.keep_days - 2):%Y-%m-%d}"

    def is_outdated(image: SourceImage) -> bool:
        used = {replace(one, shap=None) for one in image.result.factors if (one.taken or "") > oldest}
        return bool(used) and not used <= set(map(as_factor, matcher(node).standing(read_header(image.path))))

    with node.database.read() as session:
        theirs = session.scalars(select(Study).filter_by(patient_id=patient_id, deleted_at=None)).all()
        images = {study.id: source_images(node, studies.reported_images(session, study)) for study in theirs}
    return [study_id for study_id, its in images.items() if any(map(is_outdated, its))]
