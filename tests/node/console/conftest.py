from contextlib import ExitStack

import pytest
from argon2 import PasswordHasher, profiles

from db import users
from tests.support.console import Site


@pytest.fixture
def make_site(tmp_path, monkeypatch):
    monkeypatch.setattr(users, "HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))
    with ExitStack() as stack:

        def make(**settings):
            site = Site(tmp_path, **settings)
            stack.callback(site.database.close)
            return site

        yield make


@pytest.fixture
def site(make_site):
    return make_site()
