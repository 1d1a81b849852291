import pytest
from api.clients import serving
from support.real_agents import real  # noqa: F401
from support.yard import Yard


@pytest.fixture
def api(yard):
    yard.configure()
    with serving(yard) as api:
        yield api


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server for a module whose tests do not mind each other's tickets."""
    yard = Yard(tmp_path_factory.mktemp("shared"))
    yard.configure()
    with serving(yard) as api:
        api.yard = yard
        yield api
    yard.kill_everything()
