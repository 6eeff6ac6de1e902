"""Who is asking, from where, and whether they may. Every page depends on one of the types at the end."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from ipaddress import ip_address
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from db.audit.actions import Action, Outcome
from db.logins import logged_in
from db.tables import Study
from db.users import Role, User
from node.console.settings import ConsoleSettings, is_loopback
from node.context import Node, Person

SEALED = "q"
"""The parameter that holds a search, which no other login can read."""


@dataclass(frozen=True)
class Caller:
    """A browser, logged in or not. `token` is its cookie, and `form` what it posted."""

    node: Node
    request: Request
    address: str
    token: str
    form: dict[str, str]

    @property
    def lifetime(self) -> timedelta:
        return timedelta(hours=self.node.settings.console.login_hours)

    def set_cookie(self, response: Response, purpose: str, value: str, seconds: float) -> Response:
        settings = self.node.settings.console
        name = cookie_name(settings, purpose)
        response.set_cookie(name, value, int(seconds), secure=settings.is_encrypted, httponly=True, samesite="lax")
        return response

    def redirect(self, path: str, notice: str = "", *, good: bool = True) -> Response:
        """The next page shows the notice once."""
        response = RedirectResponse(path, 303)
        value = quote(f"{'good' if good else 'bad'} {notice[:300]}", safe="")
        return self.set_cookie(response, "notice", value, 60) if notice else response


@dataclass(frozen=True)
class Visit(Caller):
    user: User

    @property
    def person(self) -> Person:
        return Person(self.user.name, self.address)

    def note(
        self, action: Action, outcome: Outcome = Outcome.SUCCESS, study: Study | None = None, **facts: Any
    ) -> None:
        """Call it before showing anything: what can't be audited isn't shown."""
        self.node.note(action, outcome, study, by=self.person, **facts)


def cookie_name(settings: ConsoleSettings, purpose: str) -> str:
    """Browsers share cookies between a host's ports. The prefix keeps a sibling domain from planting one."""
    return f"{'__Host-' * settings.is_encrypted}sononode-{settings.port}-{purpose}"


def form_token(token: str) -> str:
    """What a form must carry. Another site can't work it out, since it can't read the cookie."""
    return sha256(f"form {token}".encode()).hexdigest()


def _address(request: Request, settings: ConsoleSettings) -> str:
    """The browser's, which only a declared proxy may vouch for. A request in the clear from elsewhere is refused."""

    def is_proxy(address: str) -> bool:
        try:
            return any(ip_address(address) in network for network in settings.proxies)
        except ValueError:
            return False

    peer = request.client.host if request.client else ""
    if not is_proxy(peer):
        if not (settings.cert_file or is_loopback(peer)):
            raise HTTPException(403, "The console answers only through its TLS proxy.")
        return peer
    if request.headers.get("x-forwarded-proto") == "http":
        raise HTTPException(403, "The console needs https.")
    hops = ",".join(request.headers.getlist("x-forwarded-for")).replace(",", " ").split()
    return next((hop[:64] for hop in reversed(hops) if not is_proxy(hop)), peer)


async def _caller(request: Request) -> Caller:
    node: Node = request.app.state.node
    address = _address(request, node.settings.console)
    form = await request.form(max_files=0) if request.method == "POST" else {}
    token = request.cookies.get(cookie_name(node.settings.console, "login"), "")
    return Caller(node, request, address, token, {name: str(value) for name, value in form.items()})


Anyone = Annotated[Caller, Depends(_caller)]


def is_forged(caller: Caller) -> bool:
    """Whether a posted form is not one that the console gave to this browser."""
    carried = caller.form.get("csrf", "").encode(errors="replace")
    own_site = caller.request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    return not (caller.token and own_site and hmac.compare_digest(carried, form_token(caller.token).encode()))


def _only(*roles: Role) -> Callable[[Caller], Visit]:
    def admit(caller: Anyone) -> Visit:
        request, idle = caller.request, timedelta(minutes=caller.node.settings.console.idle_minutes)
        user = logged_in(caller.node.database, caller.token, idle, caller.lifetime)
        if user is None:
            query = "" if SEALED in request.query_params else request.url.query
            wanted = f"{request.url.path}?{query}".rstrip("?") if request.method == "GET" else "/"
            raise HTTPException(303, headers={"Location": f"/login?{urlencode({'next': wanted})}"})
        visit = request.state.visit = Visit(**vars(caller), user=user)
        if set(roles).isdisjoint(user.roles):
            reason = f"This needs the role {' or '.join(roles)}."
        elif request.method == "POST" and is_forged(caller):
            reason = "The form is out of date or came from another site: load its page again."
        else:
            return visit
        asked = {"method": request.method, "path": request.url.path[:200]}
        visit.note(Action.CONSOLE_ACCESS, Outcome.REFUSED, reason=reason, details=asked)
        raise HTTPException(403, reason)

    return admit


AnyUser = Annotated[Visit, Depends(_only(*Role))]
Admin = Annotated[Visit, Depends(_only(Role.ADMIN))]
Radiologist = Annotated[Visit, Depends(_only(Role.RADIOLOGIST))]
AdminOrRadiologist = Annotated[Visit, Depends(_only(Role.ADMIN, Role.RADIOLOGIST))]
Compliance = Annotated[Visit, Depends(_only(Role.COMPLIANCE))]
