"""What the benchmarks share."""

import tempfile
import time
from contextlib import contextmanager

from support.yard import Yard


@contextmanager
def fresh_yard():
    with tempfile.TemporaryDirectory(prefix="towpath-bench-") as folder:
        yard = Yard(folder)
        try:
            yield yard
        finally:
            yard.kill_everything()


def warm_up():
    """The scanner compiles its rules once for each machine, which is no part of any figure."""
    with fresh_yard() as yard:
        yard.configure()
        yard.add("a")
        yard.run()


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began
