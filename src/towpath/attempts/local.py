"""Runs attempts on this machine."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from towpath.attempts.folder import AttemptFolder
from towpath.core import Ticket
from towpath.git import Repo
from towpath.model import Result, Spec
from towpath.system import locks, spawn
from towpath.system.files import read_end

_MOST_SUPERVISORS = 4
KEY_WIDTH = 64


class Executor(Protocol):
    def run(self, key: str, make_spec: Callable[[], Spec]) -> Result:
        """Block until the attempt has ended. Called again with the same key, it attaches and starts nothing."""

    def stop(self, key: str) -> None: ...

    def forget(self, key: str) -> None:
        """The result has been stored, and the log is of no use."""

    def release(self, ticket: Ticket) -> None:
        """The ticket has closed, so other machines may let go of it."""

    def close(self) -> None: ...


class LocalExecutor:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._guard = threading.Lock()
        self._launcher: subprocess.Popen[bytes] | None = None
        self._line: socket.socket | None = None

    def run(self, key: str, make_spec: Callable[[], Spec]) -> Result:
        folder = AttemptFolder(self._repo.state_dir, key)
        folder.path.mkdir(parents=True, exist_ok=True)
        for _ in range(_MOST_SUPERVISORS):
            # This blocks for as long as a supervisor lives, and returns the instant it ends, however it ends.
            lock = locks.acquire(folder.lock)
            assert lock is not None
            try:
                if result := folder.result():
                    return result
                if folder.spec() is None:
                    folder.write(make_spec())
                self._hand_over(key, lock)
            finally:
                os.close(lock)
        said = read_end(self._repo.state_dir / "supervisors.log", 1000)
        return Result("broken", "The process that supervises it was killed several times.", log=said)

    def stop(self, key: str) -> None:
        AttemptFolder(self._repo.state_dir, key).ask_to_stop()

    def forget(self, key: str) -> None:
        shutil.rmtree(AttemptFolder(self._repo.state_dir, key).path, ignore_errors=True)

    def release(self, ticket: Ticket) -> None:
        """No other machine has it."""

    def _line_to_launcher(self) -> socket.socket:
        if self._line is None or self._launcher is None or self._launcher.poll() is not None:
            self._line, theirs = socket.socketpair()
            repo = self._repo
            repo.state_dir.mkdir(exist_ok=True)
            with theirs, (repo.state_dir / "supervisors.log").open("ab") as log:
                module = [sys.executable, "-P", "-m", "towpath.attempts.launcher"]
                argv = [*module, *map(str, (repo.root, repo.common_dir, repo.home))]
                self._launcher = spawn.start(argv, Path("/"), stdin=theirs.fileno(), stdout=log, stderr=log)
        return self._line

    def _hand_over(self, key: str, lock: int) -> None:
        """The lock travels with the message, so there is no instant at which the attempt has no owner."""
        with self._guard:
            try:
                socket.send_fds(self._line_to_launcher(), [key.encode().ljust(KEY_WIDTH)], [lock])
            except OSError:
                self._line = None  # the launcher died; the next round starts another

    def close(self) -> None:
        if self._line:
            self._line.close()
        if self._launcher:
            self._launcher.wait()
