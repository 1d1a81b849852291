import pytest

pytest.register_assert_rewrite("support")

from support.scanning import shared_scanner  # noqa: E402
from support.yard import Yard  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def one_scanner():
    with shared_scanner() as Yard.common:
        yield


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path)
    yield yard
    yard.kill_everything()
