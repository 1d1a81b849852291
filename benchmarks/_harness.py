"""What the benchmarks share."""

import tempfile
import time
from contextlib import contextmanager

from support.repo import TestRepo


@contextmanager
def fresh_repo():
    with tempfile.TemporaryDirectory(prefix="towpath-bench-") as folder:
        repo = TestRepo(folder)
        try:
            yield repo
        finally:
            repo.kill_everything()


def warm_up():
    """The scanner compiles its rules once for each machine, which is no part of any figure."""
    with fresh_repo() as repo:
        repo.configure()
        repo.add("a")
        repo.run()


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
