"""The console's accounts. One is disabled and never removed, so that a name in the trail means one person for good."""

import re
import secrets
import threading
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from hashlib import sha256

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import JSON, ForeignKey, delete
from sqlalchemy.orm import Mapped, Session, mapped_column, relationship

from db.audit.actions import Action
from db.base import Base, now
from db.database import Database
from db.errors import RecordError

PASSWORD_LENGTHS = (12, 256)
HASHER = PasswordHasher()
_hashing = threading.Semaphore(2)
"""A hash takes 64 MiB, so a crowd of logins waits its turn."""


class Role(StrEnum):
    ADMIN = "admin"
    RADIOLOGIST = "radiologist"
    COMPLIANCE = "compliance"


class User(Base):
    """`full_name` is what a report that they verify is signed with."""

    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    full_name: Mapped[str]
    password_hash: Mapped[str]
    roles: Mapped[list[str]] = mapped_column(JSON)
    disabled: Mapped[bool] = mapped_column(default=False)


class Login(Base):
    """A browser that is logged in. The cookie's value is not stored, so a copy of the database opens no console."""

    __tablename__ = "logins"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    user_name: Mapped[str] = mapped_column(ForeignKey("users.name"))
    started_at: Mapped[datetime] = mapped_column(default=now)
    seen_at: Mapped[datetime] = mapped_column(default=now)

    user: Mapped[User] = relationship(lazy="joined")


class Attempt(Base):
    """A recent try at a password that hasn't succeeded."""

    __tablename__ = "login_attempts"

    id: Mapped[int] = mapped_column(primary_key=True)
    name_hash: Mapped[str]
    address: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now)


def plain_name(typed: str) -> str:
    return typed.strip().lower()


def is_name(name: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9][a-z0-9._@-]{0,63}", name))


def name_hash(name: str) -> str:
    """Short and one-way, since people type their password into the name's field."""
    return sha256(ascii(name).encode()).hexdigest()[:8]


def new_password() -> str:
    return "-".join("".join(secrets.choice("abcdefghjkmnpqrstuvwxyz23456789") for _ in range(5)) for _ in range(4))


def hash_password(password: str) -> str:
    shortest, longest = PASSWORD_LENGTHS
    if not shortest <= len(password) <= longest or len(set(password)) < 5:
        raise RecordError(f"A password needs {shortest} to {longest} characters, at least 5 of them different.")
    with _hashing:
        return HASHER.hash(_same_on_every_keyboard(password))


def is_password(user: User | None, password: str) -> bool:
    """Takes as long for an unknown user, so that the time tells no names."""
    with _hashing:
        if user is None:
            HASHER.hash("")
            return False
        try:
            return HASHER.verify(user.password_hash, _same_on_every_keyboard(password))
        except VerificationError:
            return False


def _same_on_every_keyboard(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


def add_user(
    database: Database, name: str, password: str, *, roles: Iterable[str], full_name: str | None, actor: str
) -> None:
    name = plain_name(name)
    if not is_name(name):
        raise RecordError("A user's name is up to 64 letters from a to z, digits, dots, dashes, underscores and @.")
    user = User(name=name, roles=_roles(roles), full_name=_full_name(full_name or name))
    user.password_hash = hash_password(password)
    with database.write() as session:
        if session.get(User, name):
            raise RecordError(f"There is a user {name} already: change them with `sononode users change`.")
        session.add(user)
        details = {"user": name, "added": True, "roles": user.roles, "full_name": user.full_name}
        database.trail.record(session, Action.USER_CHANGE, actor=actor, details=details)


def change_user(
    database: Database,
    name: str,
    *,
    actor: str,
    address: str | None = None,
    password: str | None = None,
    roles: Iterable[str] | None = None,
    full_name: str | None = None,
    disabled: bool | None = None,
) -> None:
    """Change what is given. It ends the user's logins, and lifts a lock from wrong passwords."""
    given = {"roles": roles and _roles(roles), "full_name": full_name and _full_name(full_name), "disabled": disabled}
    changes = {key: value for key, value in given.items() if value is not None}
    password_hash = None if password is None else hash_password(password)
    with database.write() as session:
        user = find_user(session, name)
        for key, value in changes.items():
            setattr(user, key, value)
        if password_hash:
            user.password_hash, changes["password"] = password_hash, "changed"
        session.execute(delete(Login).filter_by(user_name=user.name))
        session.execute(delete(Attempt).filter_by(name_hash=name_hash(user.name)))
        details = {"user": user.name, **changes}
        database.trail.record(session, Action.USER_CHANGE, actor=actor, address=address, details=details)


def find_user(session: Session, name: str) -> User:
    name = plain_name(name)
    if not is_name(name) or (user := session.get(User, name)) is None:
        raise RecordError(f"There is no user {name!r}: `sononode users list` shows them all.")
    return user


def _roles(typed: Iterable[str]) -> list[str]:
    roles = {word.strip().lower().replace("administrator", "admin") for text in typed for word in text.split(",")}
    if not roles or not roles <= set(Role):
        raise RecordError(f"A user needs one or more of the roles {', '.join(Role)}, and no other.")
    return sorted(roles)


def _full_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= 64 or not name.isprintable() or set(name) & set("\\="):
        raise RecordError("A full name goes into DICOM reports, so it has 1 to 64 characters and no \\ or =.")
    return name
