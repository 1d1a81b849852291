"""Kernel locks. They die with their holder, so none is ever stale."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def acquire(path: Path, *, wait: bool = True, shared: bool = False) -> int | None:
    """A descriptor that holds the lock until it and its copies are closed, or None if another holds it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


@contextmanager
def holding(path: Path, *, shared: bool = False) -> Iterator[int]:
    descriptor = acquire(path, shared=shared)
    assert descriptor is not None
    try:
        yield descriptor
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child may have kept a copy
        os.close(descriptor)


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    descriptor = acquire(path, wait=False, shared=True)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is None
