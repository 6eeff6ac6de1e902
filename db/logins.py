"""Logging in and out. Logins and failed attempts are rows, so that every console on one database agrees on them."""

import secrets
from datetime import timedelta
from hashlib import sha256

from sqlalchemy import delete, select, update

from db.audit.actions import Action, Outcome
from db.base import now
from db.database import Database
from db.errors import RecordError
from db.users import Attempt, Login, User, is_name, is_password, name_hash, plain_name

WINDOW_MINUTES = 15
TRIES_AT_A_NAME_FROM_AN_ADDRESS = 5
TRIES_AT_A_NAME = 20
"""Higher, so that one machine can't lock someone out of every other."""
TRIES_FROM_AN_ADDRESS = 50


class WrongPassword(RecordError):
    pass


class Throttled(RecordError):
    pass


def check_password(database: Database, name: str, password: str, address: str) -> User:
    """A refusal is audited and raised. An attempt counts before it is judged, so that many at once gain nothing."""
    name = plain_name(name)
    hashed = name_hash(name)
    with database.write() as session:
        session.execute(delete(Attempt).where(Attempt.at < now() - timedelta(minutes=WINDOW_MINUTES)))
        tried_from = session.scalars(select(Attempt.address).filter_by(name_hash=hashed)).all()
        throttled = (
            tried_from.count(address) >= TRIES_AT_A_NAME_FROM_AN_ADDRESS
            or len(tried_from) >= TRIES_AT_A_NAME
            or len(session.scalars(select(Attempt.id).filter_by(address=address)).all()) >= TRIES_FROM_AN_ADDRESS
        )
        if not throttled:
            session.add(Attempt(name_hash=hashed, address=address))
        user = session.get(User, name) if is_name(name) else None
    right = not throttled and is_password(user, password)
    with database.write() as session:
        if user and right and not user.disabled:
            session.execute(delete(Attempt).filter_by(name_hash=hashed, address=address))
            return user
        wrong = "The user is disabled." if right else "Wrong password." if user else "No such user."
        reason = "Too many attempts." if throttled else wrong
        # An unknown name stays out of the trail, since it may be a password in the wrong field.
        actor = user.name if user else None
        database.trail.record(session, Action.USER_LOGIN, Outcome.REFUSED, actor=actor, address=address, reason=reason)
    if throttled:
        raise Throttled(f"Too many attempts: try again in {WINDOW_MINUTES} minutes.")
    raise WrongPassword("The name or the password is wrong.")


def log_in(database: Database, name: str, password: str, address: str, lifetime: timedelta) -> str:
    """Returns the token that stands for the login."""
    user = check_password(database, name, password, address)
    token = secrets.token_urlsafe()
    with database.write() as session:
        if session.get_one(User, user.name).password_hash != user.password_hash:
            raise WrongPassword("The password has just been changed.")
        session.execute(delete(Login).where(Login.started_at < now() - lifetime))
        session.add(Login(token_hash=_hashed(token), user_name=user.name))
        database.trail.record(session, Action.USER_LOGIN, actor=user.name, address=address)
    return token


def logged_in(database: Database, token: str, idle: timedelta, lifetime: timedelta) -> User | None:
    """Whose login this is, if it still holds. Asking counts as activity."""
    with database.read() as session:
        login = session.get(Login, _hashed(token))
    if login is None or login.user.disabled or now() > min(login.seen_at + idle, login.started_at + lifetime):
        return None
    if now() > login.seen_at + idle / 30:  # most pages then cost no write
        with database.write() as session:
            session.execute(update(Login).filter_by(token_hash=login.token_hash).values(seen_at=now()))
    return login.user


def log_out(database: Database, token: str, address: str) -> None:
    with database.write() as session:
        if login := session.get(Login, _hashed(token)):
            session.delete(login)
            database.trail.record(session, Action.USER_LOGOUT, actor=login.user_name, address=address)


def _hashed(token: str) -> str:
    return sha256(token.encode()).hexdigest()
