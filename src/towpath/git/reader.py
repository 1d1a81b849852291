"""One long-lived `git cat-file`, which answers in microseconds what a new process takes milliseconds for.

Only what it finds is believed. On any other answer the caller asks git the usual way, and gets the usual error.
"""

import re
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

_SHARED_NAME = re.compile(r"(?:refs/|[0-9a-f]{40})[!-~]*")  # HEAD and its like differ from worktree to worktree


class Found(NamedTuple):
    id: str
    kind: str
    size: int
    data: bytes = b""


class Reader:
    def __init__(self, start: Callable[[], subprocess.Popen[bytes]]) -> None:
        self._start = start
        self._child: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._is_closed = False

    def find(self, name: str, *, with_data: bool = False) -> Found | None:
        if not _SHARED_NAME.fullmatch(name):
            return None
        with self._turn:
            try:
                return None if self._is_closed else self._ask(name, with_data)
            except (OSError, ValueError):
                self._end()
                return None

    def _ask(self, name: str, with_data: bool) -> Found | None:
        child = self._child = self._child or self._start()
        assert child.stdin and child.stdout
        child.stdin.write(f"{'contents' if with_data else 'info'} {name}\n".encode())
        child.stdin.flush()
        words = child.stdout.readline().decode().split()
        if len(words) == 2:
            return None
        found, kind, size = words
        data = child.stdout.read(int(size) + 1) if with_data else b""
        if with_data and len(data) != int(size) + 1:
            raise ValueError
        return Found(found, kind, int(size), data[:-1])

    def _end(self) -> None:
        if child := self._child:
            self._child = None
            child.kill()
            with suppress(OSError), child:
                pass

    def close(self) -> None:
        with self._turn:
            self._is_closed = True
            self._end()
