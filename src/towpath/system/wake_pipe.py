"""A named pipe by which any process wakes a sleeping one, so that nobody polls."""

import os
import selectors
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from towpath.system.files import make_private


class WakePipe:
    """The listening end."""

    def __init__(self, path: Path) -> None:
        with suppress(FileExistsError):
            os.mkfifo(path, 0o600)
        self.reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        self.writer = os.open(path, os.O_WRONLY | os.O_NONBLOCK)  # keeps the pipe from reading as ended

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self.writer, b"!")

    def wait(self, timeout: float | None) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self.reader, selectors.EVENT_READ)
            selector.select(timeout)
        self.drain()

    def drain(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.reader, 65536)

    def close(self) -> None:
        os.close(self.reader)
        os.close(self.writer)


def ring(path: Path, sound: bytes = b"!") -> bool:
    """Returns whether anyone is listening."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError:
        return False
    with suppress(BlockingIOError, BrokenPipeError):
        os.write(descriptor, sound)
    os.close(descriptor)
    return True


def is_listening(path: Path) -> bool:
    return ring(path, b"")


@contextmanager
def listening(state_dir: Path) -> Iterator[WakePipe]:
    folder = state_dir / "listeners"
    make_private(folder.parent)
    folder.mkdir(exist_ok=True)
    name = os.urandom(8).hex()
    own = WakePipe(folder / f".{name}")
    (folder / f".{name}").rename(folder / name)  # only now, or it could be taken for a dead one's
    try:
        yield own
    finally:
        (folder / name).unlink(missing_ok=True)
        own.close()


def wake_all(state_dir: Path) -> None:
    folder = state_dir / "listeners"
    for name in os.listdir(folder) if folder.exists() else ():
        if not name.startswith(".") and not ring(folder / name):
            (folder / name).unlink(missing_ok=True)
