"""Logging in and out, and changing one's password."""

import re
import secrets

from fastapi import APIRouter, Response
from sqlalchemy import select

from db import logins
from db.errors import RecordError
from db.users import User, change_user
from node.console.rendering import menu_of, render
from node.console.visit import Anyone, AnyUser, Caller, form_token, is_forged

router = APIRouter()


@router.get("/")
def home(visit: AnyUser) -> Response:
    return visit.redirect(menu_of(visit.user)[0].path)


@router.get("/login")
def login_page(caller: Anyone) -> Response:
    return _login_form(caller, caller.request.query_params.get("next", "/"))


@router.post("/login")
def log_in(caller: Anyone) -> Response:
    name, password, wanted = (caller.form.get(field, "") for field in ("name", "password", "next"))
    if is_forged(caller):
        return _login_form(caller, wanted, 403, "The form was out of date, or cookies are off. Try again.")
    try:
        token = logins.log_in(caller.node.database, name, password, caller.address, caller.lifetime)
    except (logins.Throttled, logins.WrongPassword) as error:
        return _login_form(caller, wanted, 429 if isinstance(error, logins.Throttled) else 401, str(error))
    logins.log_out(caller.node.database, caller.token, caller.address)  # whoever used this browser before
    is_own_page = re.fullmatch(r"/[a-z][!-~]*", wanted)
    response = caller.redirect(wanted if is_own_page else "/")
    return caller.set_cookie(response, "login", token, caller.lifetime.total_seconds())


def _login_form(caller: Caller, wanted: str, status: int = 200, error: str | None = None) -> Response:
    """A browser with no cookie gets one that opens nothing, for the form's token to be checked against."""
    token = caller.token or secrets.token_urlsafe()
    with caller.node.database.read() as session:
        has_users = session.scalar(select(User.name).limit(1)) is not None
    values = {"csrf": form_token(token), "next": wanted, "has_users": has_users, "error": error}
    response = render(caller.request, "login.html", status, **values)
    return response if caller.token else caller.set_cookie(response, "login", token, caller.lifetime.total_seconds())


@router.post("/logout")
def log_out(visit: AnyUser) -> Response:
    logins.log_out(visit.node.database, visit.token, visit.address)
    return visit.set_cookie(visit.redirect("/login", "You are logged out."), "login", "", 0)


@router.get("/account")
def account(visit: AnyUser) -> Response:
    return render(visit.request, "account.html")


@router.post("/account")
def change_password(visit: AnyUser) -> Response:
    current, new, again = (visit.form.get(field, "") for field in ("current", "new", "again"))
    database, name = visit.node.database, visit.user.name
    try:
        if new != again:
            raise RecordError("The new password and its repetition differ.")
        logins.check_password(database, name, current, visit.address)
        change_user(database, name, actor=name, address=visit.address, password=new)
    except RecordError as error:
        return render(visit.request, "account.html", 400, error=str(error))
    return visit.redirect("/login", "Your password is changed. Log in with the new one.")
