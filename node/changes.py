"""Auditing a change of configuration or of models, by comparing what starts now with what the trail last saw."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from typing import Any
from urllib.parse import urlsplit

from db.audit.actions import Action
from db.audit.actors import local_actor
from db.audit.query import Query, page
from models.findings import Algorithm
from node.context import Node

_LOOK_BACK = 200


def audit_configuration(node: Node) -> None:
    settings = node.settings.model_dump(mode="json")
    for key in ("database_url", "broker_url"):
        settings[key] = settings[key] and without_login(settings[key])
    _audit(node, Action.CONFIG_CHANGE, dict(_flattened(settings)))


def audit_models(node: Node, algorithms: Collection[Algorithm]) -> None:
    state = {model.name: "{version} {weights_sha256}".format(**asdict(model)) for model in algorithms}
    _audit(node, Action.MODEL_CHANGE, state, models=algorithms)


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _audit(node: Node, action: Action, state: dict[str, Any], **facts: Any) -> None:
    """Each host has a configuration and models of its own."""
    with node.write() as session:
        events = page(session.connection(), Query(action=action), limit=_LOOK_BACK)
        before = next((event.facts["now"] for event in events if event.host == node.database.trail.host), None)
        if before == state:
            return
        changed = sorted(key for key in {*state, *before} if before.get(key) != state.get(key)) if before else []
        reason = f"Changed: {', '.join(changed)}." if before else "First start on this host."
        details = {"was": {key: before.get(key) for key in changed if before}, "now": state}
        node.record(session, action, actor=local_actor(), reason=reason, details=details, **facts)


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {item.get("name", place): item for place, item in enumerate(value, 1)}
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            yield f"{prefix}{key}", value
