import os

import pytest
from support import fakes

from towpath.gate import scanner
from towpath.gate.fallback import Fallback
from towpath.git.repo import Repo


@pytest.fixture(autouse=True)
def _own_environment(yard, monkeypatch, request):
    """The gate runs in the test's own process."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name, value in yard.env.items():
        if name != "OUT":  # which marks the processes to end
            monkeypatch.setenv(name, value)
    fakes.seed(request.node.name)


@pytest.fixture
def repo(yard):
    return Repo.find(yard.repo)


@pytest.fixture
def base(yard):
    return yard.git("rev-parse", "HEAD")


@pytest.fixture(params=["kingfisher", "fallback"])
def either_scanner(request, monkeypatch):
    if request.param == "fallback":
        fallback = Fallback()
        monkeypatch.setattr(scanner, "_load", lambda: fallback)
    else:
        pytest.importorskip("kingfisher_sdk")
