"""All that differs between Linux and macOS. The tests imitate macOS by changing what these see."""

import ctypes
import fcntl
import os
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs.unix

_PR_SET_CHILD_SUBREAPER = 36


def is_mac() -> bool:
    return sys.platform == "darwin"


def adopt_orphans(adopt: bool = True) -> bool:
    """Make every descendant whose parent dies a child of this process. Only Linux can."""
    prctl = None if is_mac() else getattr(ctypes.CDLL(None), "prctl", None)
    return prctl is not None and bool(prctl(_PR_SET_CHILD_SUBREAPER, int(adopt), 0, 0, 0) == 0)


def has_proc() -> bool:
    return not is_mac() and os.path.isdir("/proc/self/fd")


def state_root() -> Path:
    """The same everywhere: macOS's own place for it has a space, on which many a Makefile breaks."""
    return platformdirs.unix.Unix("towpath").user_state_path


def flush(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache. Not every file system there can do better."""
    os.fsync(descriptor)
    if (order := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        with suppress(OSError):
            fcntl.fcntl(descriptor, order)
