import pytest
from typer.testing import CliRunner

from db.database import Database
from db.errors import RecordError
from db.logins import WrongPassword, check_password
from ops.cli.users import users
from tests.support.trails import found


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    database = Database(tmp_path / "data")
    yield database
    database.close()


def run(*words, typed=None):
    return CliRunner().invoke(users, words, input=typed, catch_exceptions=False).stdout


def test_an_accounts_life_is_audited_and_its_password_is_stored_nowhere(database, tmp_path):
    assert "no account yet" in run("list")
    run("add", "Ann", "--role", "Administrator", typed="\ufeffa password from Windows\r\n")
    user = check_password(database, "ann", "a password from Windows", "here")
    assert user.roles == ["admin"] and user.password_hash.startswith("$argon2id$")
    run("change", "ann", "--role", "radiologist, compliance", "--full-name", "Ann  Öst")
    password = run("password", "ann", "--generate").split()[-1]
    run("disable", "ann")
    assert run("list").split() == ["ann", "compliance,radiologist", "Ann", "Öst", "(disabled)"]
    with pytest.raises(WrongPassword):
        check_password(database, "ann", password, "here")
    run("enable", "ann")
    assert check_password(database, "ann", password, "here")
    assert len(found(database, action="user.change")) == 5
    stored = b"".join(path.read_bytes() for path in (tmp_path / "data").glob("sononode.db*"))
    assert password.encode() not in stored and b"from Windows" not in stored


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("add", "os:root", "--role", "admin", "--generate"), "A user's name"),
        (("add", "bob", "--role", "boss", "--generate"), "admin, radiologist, compliance"),
        (("add", "bob", "--role", "admin", "--generate", "--full-name", "a\\b"), "DICOM"),
        (("add", "bob", "--role", "admin"), "12 to 256"),
        (("disable", "bob"), "no user 'bob'"),
        (("change", "bob"), "nothing to change"),
    ],
)
def test_a_wrong_request_says_what_to_mend_and_changes_nothing(database, words, message):
    with pytest.raises(RecordError, match=message):
        run(*words)
    assert found(database) == []


def test_in_the_wrong_folder_only_add_makes_a_database(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in (("list",), ("disable", "ann")):
        with pytest.raises(RecordError, match="no database"):
            run(*words)
    assert list(tmp_path.iterdir()) == []
    assert str(tmp_path / "data") in run("add", "ann", "--role", "admin", "--generate")
