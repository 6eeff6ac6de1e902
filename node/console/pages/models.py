"""The installed models and their cards, read as plain files: loading a bundle would read all its weights."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from markdown_it import MarkdownIt
from markupsafe import Markup

from node.bundles import in_use
from node.console.rendering import render
from node.console.visit import AdminOrRadiologist, Visit

router = APIRouter()

BUNDLES = Path(str(files("models") / "bundles"))
_MARKDOWN = MarkdownIt("js-default").disable("image")  # this preset has tables, and escapes HTML


def _folders(visit: Visit) -> dict[str, Path]:
    shipped = {path.parents[1].name: path.parents[1] for path in sorted(BUNDLES.glob("*/configs/metadata.json"))}
    return shipped | in_use(visit.node.settings.data_dir)


def _installed(visit: Visit) -> dict[str, dict[str, Any]]:
    return {name: json.loads((path / "configs/metadata.json").read_bytes()) for name, path in _folders(visit).items()}


@router.get("/models")
def models(visit: AdminOrRadiologist) -> Response:
    return render(visit.request, "models.html", models=_installed(visit))


@router.get("/models/{name}")
def card(visit: AdminOrRadiologist, name: str) -> Response:
    if (metadata := _installed(visit).get(name)) is None:
        raise HTTPException(404, "There is no such model.")
    path = _folders(visit)[name] / "docs" / "README.md"
    text = path.read_text("utf-8-sig") if path.exists() else "This model has no card."
    return render(visit.request, "model.html", model=metadata, card=Markup(_MARKDOWN.render(text)))
