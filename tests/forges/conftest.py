import os

import pytest
from support.forges import forge, gitea, github, gitlab, stand_in  # noqa: F401

from towpath.forges.connect import connect
from towpath.git.repo import Repo
from towpath.model.settings import Forge, Settings


@pytest.fixture
def environ(yard, monkeypatch):
    """These tests call the clients in this process, which must then see the yard's variables and no others."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in yard.env.items():
        monkeypatch.setenv(name, value)
    return monkeypatch


@pytest.fixture
def connect_to(yard, environ):
    def connect_to(driver, by="bot", token=None):
        environ.setenv(driver.token_env, token or driver.tokens[by])
        return connect(Repo.find(yard.repo), Settings(forge=Forge(**driver.table())))

    return connect_to


@pytest.fixture
def client(forge, connect_to):  # noqa: F811
    return connect_to(forge)
