"""A named pipe by which any process wakes a sleeping one, so that nobody polls."""

import os
import selectors
from contextlib import suppress
from pathlib import Path


class Bell:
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
