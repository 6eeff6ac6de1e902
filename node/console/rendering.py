"""Templates, in which every value is escaped, and the wording of values in them."""

import re
from datetime import datetime
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from db.audit.times import show_time
from db.base import now
from db.users import Role, User
from node.console import searches
from node.console.visit import cookie_name, form_token
from node.results.wording import kind_of, sentence_case


class Link(NamedTuple):
    group: str
    title: str
    path: str
    roles: tuple[Role, ...]


_BOTH = (Role.ADMIN, Role.RADIOLOGIST)
MENU = (
    Link("Node", "Overview", "/overview", (Role.ADMIN,)),
    Link("Node", "Queues", "/queues", (Role.ADMIN,)),
    Link("Node", "Destinations", "/destinations", (Role.ADMIN,)),
    Link("Node", "Routes", "/routes", (Role.ADMIN,)),
    Link("Imaging", "Review", "/review", (Role.RADIOLOGIST,)),
    Link("Imaging", "Studies", "/studies", _BOTH),
    Link("Imaging", "Acceptance", "/acceptance", _BOTH),
    Link("Imaging", "Models", "/models", _BOTH),
    Link("Compliance", "Audit search", "/audit", (Role.COMPLIANCE,)),
    Link("Compliance", "Patient report", "/patient", (Role.COMPLIANCE,)),
    Link("Compliance", "Chain", "/chain", (Role.COMPLIANCE,)),
)


def menu_of(user: User) -> list[Link]:
    return [link for link in MENU if not set(link.roles).isdisjoint(user.roles)]


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{round(seconds, 1):g} s"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else re.sub('y$', 'ie', noun) + 's'}"


def _person(name: str) -> str:
    """DICOM's "Family^Given" as "Family, Given", in each script that it is given in."""
    scripts = (script.strip("^").replace("^", ", ", 1).replace("^", " ") for script in name.split("="))
    return " / ".join(filter(None, scripts)) or "No name"


def _ago(time: datetime) -> str:
    return duration(max((now() - time).total_seconds() // 1, 0))


_templates = Environment(
    loader=PackageLoader("node.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "time": show_time,
    "ago": _ago,
    "duration": duration,
    "counted": counted,
    "number": "{:,}".format,
    "percent": "{:.0%}".format,
    "date": lambda text: re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text),
    "alike": lambda rows, *names: [list(run) for _, run in groupby(rows, attrgetter(*names))],
    "person": _person,
    "words": lambda name: sentence_case(name.replace("_", " ")),
    "kind": lambda kind: sentence_case(kind_of(kind).name),
}


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    settings, visit = request.app.state.node.settings, getattr(request.state, "visit", None)
    cookie = cookie_name(settings.console, "notice")
    tone, _, notice = unquote(request.cookies.get(cookie, "")).partition(" ")
    shared = {
        "settings": settings,
        "user": visit and visit.user,
        "menu": menu_of(visit.user) if visit else [],
        "csrf": visit and form_token(visit.token),
        "search_link": visit and partial(searches.link, visit),
        "path": request.url.path,
        "notice": notice,
        "notice_is_good": tone == "good",
        "error": None,
    }
    response = HTMLResponse(_templates.get_template(template).render(shared | values), status)
    if notice:
        response.delete_cookie(cookie, secure=settings.console.is_encrypted)
    return response
