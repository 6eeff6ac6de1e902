"""The pages that monitoring systems read. They need no login, and say nothing about any patient."""

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST

from node import health, metrics
from node.context import Node


def router(node: Node) -> APIRouter:
    routes = APIRouter()

    @routes.get("/healthz")
    async def alive() -> Response:
        return JSONResponse({"alive": True})

    @routes.get("/readyz")
    def ready() -> Response:
        problems = health.problems(node)
        return JSONResponse({"ready": not problems, "problems": problems}, 503 if problems else 200)

    @routes.get("/metrics")
    def scrape() -> Response:
        return Response(metrics.exposition(node), media_type=CONTENT_TYPE_LATEST)

    return routes
