from collections import Counter

import pytest

pytest.register_assert_rewrite("support")

from support.repo import TestRepo  # noqa: E402
from support.scanning import shared_scanner  # noqa: E402


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = Counter()
    for item in items:
        if item.get_closest_marker("sampled") and not item.get_closest_marker("thorough"):
            if seen[item.function] % 3:
                item.add_marker("thorough")
            seen[item.function] += 1


@pytest.fixture(scope="session", autouse=True)
def one_scanner():
    with shared_scanner() as TestRepo.common:
        yield


@pytest.fixture
def repo(tmp_path):
    repo = TestRepo(tmp_path)
    yield repo
    repo.kill_everything()
