import os

import pytest
from support import fakes

from towpath.git.repo import Repo
from towpath.scanning import scanner
from towpath.scanning.fallback import Fallback


@pytest.fixture(autouse=True)
def _own_environment(repo, monkeypatch, request):
    """The gate runs in the test's own process."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        if name != "OUT":  # which marks the processes to end
            monkeypatch.setenv(name, value)
    fakes.seed(request.node.name)


@pytest.fixture
def git_repo(repo):
    return Repo.find(repo.root)


@pytest.fixture
def base(repo):
    return repo.git("rev-parse", "HEAD")


@pytest.fixture(params=["kingfisher", "fallback"])
def either_scanner(request, monkeypatch):
    if request.param == "fallback":
        fallback = Fallback()
        monkeypatch.setattr(scanner, "_load", lambda: fallback)
    else:
        pytest.importorskip("kingfisher_sdk")
