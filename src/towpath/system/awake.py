"""Keeps the machine from sleeping during a run, where the system allows."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

_INHIBITORS = (
    ["caffeinate", "-i"],
    ["systemd-inhibit", "--what=idle:sleep", "--who=towpath", "--why=Agents are at work"],
)


@contextmanager
def kept_awake() -> Iterator[None]:
    """The inhibitor wraps a `cat` that reads from us, so it ends with this process even after `kill -9`."""
    inhibitor = next((argv for argv in _INHIBITORS if shutil.which(argv[0])), None)
    if inhibitor is None:
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [*inhibitor, "cat"], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ):
        yield
