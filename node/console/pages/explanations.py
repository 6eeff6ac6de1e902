"""Grad-CAM for a mass, on demand. The console only asks for it: an analysis worker makes the picture."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from sqlalchemy.orm import Session

from db import explanations
from db.audit.actions import Action
from db.tables import Image, ImageState
from models.findings import LIVER_MASS
from node.console.pages.studies import Number
from node.console.rendering import render
from node.console.visit import Radiologist
from node.sources import result_of

router = APIRouter()

Place = Annotated[int, Query(ge=0)]


def _image(session: Session, number: int, finding: int) -> Image:
    image = session.get(Image, number)
    if image is None or image.state != ImageState.ANALYSED or image.deleted_at:
        raise HTTPException(404, "There is no such analysed image.")
    if [each.kind for each in result_of(image).findings[finding : finding + 1]] != [LIVER_MASS]:
        raise HTTPException(404, "There is no such liver mass.")
    return image


@router.get("/images/{number}/explanation")
def explanation(visit: Radiologist, number: Number, finding: Place = 0, picture: bool = False) -> Response:
    with visit.node.database.read() as session:
        image = _image(session, number, finding)
        study, row = image.study, next((r for r in explanations.current(session, image) if r.finding == finding), None)
    visit.note(Action.STUDY_VIEW, study=study, instance_uid=image.sop_instance_uid, details={"page": "explanation"})
    if not picture:
        return render(visit.request, "explanation.html", study=study, finding=finding, row=row)
    if not (row and row.picture):
        raise HTTPException(404, "There is no such picture.")
    return Response(row.picture, media_type="image/png")


@router.post("/images/{number}/explanation")
def ask(visit: Radiologist, number: Number, finding: Place = 0) -> Response:
    with visit.node.write() as session:
        image = _image(session, number, finding)
        explanations.ask(session, image, finding)
        visit.node.record(
            session, Action.IMAGE_EXPLAIN, study=image.study, by=visit.person, instance_uid=image.sop_instance_uid
        )
    return visit.redirect(f"/images/{number}/explanation?finding={finding}")
