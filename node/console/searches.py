"""What someone searched for, sealed into the page's address.

An address stays in a shared browser's history and in a proxy's log, so it must name no patient. A search is therefore
posted, and its address holds it encrypted under the login's cookie. Back, reload and paging work as for any page.
"""

import json
from base64 import urlsafe_b64encode
from collections.abc import Mapping
from hashlib import sha256
from urllib.parse import urlencode

from cryptography.fernet import Fernet, InvalidToken
from fastapi import HTTPException, Response

from db.audit.trail import NAME_LIMIT
from node.console.visit import SEALED, Visit


def _cipher(visit: Visit) -> Fernet:
    return Fernet(urlsafe_b64encode(sha256(f"search {visit.token}".encode()).digest()))


def link(visit: Visit, path: str, typed: Mapping[str, str], **plain: object) -> str:
    if filled := {name: text for name, text in typed.items() if text}:
        plain[SEALED] = _cipher(visit).encrypt(json.dumps(filled).encode()).decode()
    return f"{path}?{urlencode(plain)}".rstrip("?")


def submitted(visit: Visit, *names: str) -> Response:
    """From a posted search to its results."""
    return visit.redirect(link(visit, visit.request.url.path, _fields(visit.form, names)))


def typed_in(visit: Visit, *names: str) -> dict[str, str]:
    """A link from another system may give the fields in the clear."""
    given = dict(visit.request.query_params)
    if SEALED in given:
        try:
            given = json.loads(_cipher(visit).decrypt(given[SEALED].encode()))
        except InvalidToken:
            raise HTTPException(400, "That search belongs to another login: search again.") from None
    return _fields(given, names)


def _fields(given: Mapping[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: given.get(name, "").strip()[:NAME_LIMIT] for name in names}
