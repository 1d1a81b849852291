import pytest

pytest.register_assert_rewrite("support")

from support.yard import Yard  # noqa: E402


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path)
    yield yard
    yard.kill_everything()
