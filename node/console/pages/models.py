"""The installed models and their cards, read as plain files: loading a bundle would bring torch into the console."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from node.console.rendering import render
from node.console.visit import AdminOrRadiologist

router = APIRouter()

BUNDLES = Path(str(files("models") / "bundles"))
_MARKDOWN = MarkdownIt("js-default").disable("image")  # this preset has tables, and escapes HTML


def _installed() -> dict[str, dict[str, Any]]:
    found = sorted(BUNDLES.glob("*/configs/metadata.json"))
    return {path.parents[1].name: json.loads(path.read_bytes()) for path in found}


@router.get("/models")
def models(visit: AdminOrRadiologist) -> Response:
    return render(visit.request, "models.html", models=_installed())


@router.get("/models/{name}")
def card(visit: AdminOrRadiologist, name: str) -> Response:
    if (metadata := _installed().get(name)) is None:
        raise HTTPException(404, "There is no such model.")
    path = BUNDLES / name / "docs" / "README.md"
    text = path.read_text("utf-8-sig") if path.exists() else "This model has no card."
    return render(visit.request, "model.html", model=metadata, card=Markup(_MARKDOWN.render(text)))
