import os

import pytest
from support.forges import forge, gitea, github, gitlab, stand_in  # noqa: F401

from towpath.forges.connect import connect
from towpath.git.repo import Repo
from towpath.model.settings import Forge, Settings
from towpath.trackers.registry import open_tracker


@pytest.fixture
def environ(repo, monkeypatch):
    """These tests call the clients in this process, which must then see only the test repository's variables."""
    for name in [name for name in os.environ if not name.startswith("PYTEST")]:
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    return monkeypatch


@pytest.fixture
def connect_to(repo, environ):
    def connect_to(driver, by="bot", token=None):
        environ.setenv(driver.token_env, token or driver.tokens[by])
        return connect(Repo.find(repo.root), Settings(forge=Forge(**driver.table())))

    return connect_to


@pytest.fixture
def client(forge, connect_to):  # noqa: F811
    return connect_to(forge)


@pytest.fixture
def issues_of():
    return lambda client: open_tracker(Settings(), lambda: client)
