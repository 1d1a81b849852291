import pytest
from api.clients import serving
from support.real_agents import real  # noqa: F401
from support.repo import TestRepo


@pytest.fixture
def api(repo):
    repo.configure()
    with serving(repo) as api:
        yield api


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server for a module whose tests do not mind each other's tickets."""
    repo = TestRepo(tmp_path_factory.mktemp("shared"))
    repo.configure()
    with serving(repo) as api:
        api.repo = repo
        yield api
    repo.kill_everything()
