"""`sononode users`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from db.audit.actors import local_actor
from db.errors import RecordError
from ops.cli.options import ConfigFile
from ops.cli.record import opened_record

users = typer.Typer(help="Manage the console's accounts.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="What they log in with.")]
ROLE_HELP = "admin, radiologist or compliance. Repeat it for several."
FullName = Annotated[str | None, typer.Option(metavar="TEXT", help="As it should stand in reports that they verify.")]
Generate = Annotated[bool, typer.Option("--generate", help="Make up a password and print it, instead of asking.")]


@users.command()
def add(
    name: Name,
    role: Annotated[list[str], typer.Option("--role", metavar="ROLE", help=ROLE_HELP)],
    full_name: FullName = None,
    generate: Generate = False,
    config: ConfigFile = None,
) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    from db.users import add_user
    from node.changes import without_login

    with opened_record(config, may_be_new=True) as (_, database):
        chosen = _password(generate)
        add_user(database, name, chosen, roles=role, full_name=full_name, actor=local_actor())
    place = without_login(str(database.engine.url))
    print(f"Added {name} to {place}" + (f" with the password {chosen}" if generate else "."))


@users.command("list")
def list_users(config: ConfigFile = None) -> None:
    """Show every account."""
    from sqlalchemy import select

    from db.users import User

    with opened_record(config) as (_, database), database.read() as session:
        found = session.scalars(select(User).order_by(User.name)).all()
    for user in found:
        print(f"{user.name:<20} {','.join(user.roles):<29} {user.full_name}{' (disabled)' * user.disabled}")
    if not found:
        print("There is no account yet: add one with `sononode users add NAME --role admin`.")


@users.command()
def password(name: Name, generate: Generate = False, config: ConfigFile = None) -> None:
    """Set a new password. It ends their logins, and lifts a lock from wrong passwords."""
    chosen = _password(generate)
    _change(config, name, password=chosen)
    print(f"The password of {name} is " + (f"now {chosen}" if generate else "changed."))


@users.command()
def change(
    name: Name,
    role: Annotated[list[str] | None, typer.Option("--role", metavar="ROLE", help=ROLE_HELP)] = None,
    full_name: FullName = None,
    config: ConfigFile = None,
) -> None:
    """Replace an account's roles or full name."""
    if not (role or full_name):
        raise RecordError("There is nothing to change: give --role or --full-name.")
    _change(config, name, roles=role or None, full_name=full_name or None)
    print(f"Changed {name}.")


@users.command()
def disable(name: Name, config: ConfigFile = None) -> None:
    """Shut an account out at once. Its name stays taken, since the audit trail has it."""
    _change(config, name, disabled=True)
    print(f"Disabled {name}.")


@users.command()
def enable(name: Name, config: ConfigFile = None) -> None:
    """Let an account in again, after `disable` or too many wrong passwords."""
    _change(config, name, disabled=False)
    print(f"Enabled {name}.")


def _change(config: Path | None, name: str, **changes: Any) -> None:
    from db.users import change_user

    with opened_record(config) as (_, database):
        change_user(database, name, actor=local_actor(), **changes)


def _password(generate: bool) -> str:
    """Never an argument, which other users of the machine and the shell's history would see."""
    from db.users import new_password

    if generate:
        return new_password()
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n")
