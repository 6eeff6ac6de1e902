"""The routes, and the tester that says which one an image would take."""

from fastapi import APIRouter, Response

from node import routing
from node.config.peers import CRITERIA
from node.console.rendering import render
from node.console.visit import Admin

router = APIRouter()


@router.get("/routes")
def routes(visit: Admin) -> Response:
    settings, typed = visit.node.settings, visit.request.query_params
    usual = {"called_ae": settings.dicom.ae_title, "modality": "US"}
    facts = {name: typed.get(name, usual.get(name, "")) for name in CRITERIA}
    rows = [
        (verdict, routing.destinations(settings, [verdict.route]), routing.quiet_seconds(settings, verdict.route))
        for verdict in routing.explain(settings, facts)
    ]
    return render(
        visit.request,
        "routes.html",
        facts=facts,
        rows=rows,
        tested=bool(typed),
        chosen=routing.choose(settings, facts),
        answers=routing.answers_to(settings, facts["called_ae"].strip()),
    )
