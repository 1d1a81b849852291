"""Runs one command until its whole process tree has ended."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import psutil

from towpath.checkouts import sandbox
from towpath.checkouts.environment import ATTEMPT_MARKER
from towpath.model.text import MOST_LINE
from towpath.system import host, processes, spawn
from towpath.system.files import changed_since
from towpath.system.wake_pipe import WakePipe

_SHOWN = 1000
_BUSY_SHARE = 0.02  # of one core; an idle server uses less

Cut = Literal["timeout", "stopped", "listener", "stalled"]


def shortened(start: bytes, most: int) -> str:
    return f"{start[:_SHOWN].decode('utf-8', 'replace')}… [this line is over {most:,} bytes, so the rest was not read]"


class Lines:
    def __init__(self, most: int = MOST_LINE) -> None:
        self._most = most
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[str]:
        first, *later = data.split(b"\n")
        self._partial += first[: self._most + 1 - len(self._partial)]
        if not later:
            return []
        whole = [bytes(self._partial), *later[:-1]]
        self._partial = bytearray(later[-1][: self._most + 1])
        return [self._text(line) for line in whole]

    def rest(self) -> list[str]:
        return [self._text(bytes(self._partial))] if self._partial else []

    def _text(self, line: bytes) -> str:
        return line.decode("utf-8", "replace") if len(line) <= self._most else shortened(line[: self._most], self._most)


class Listener(Protocol):
    def started(self, pid: int) -> None: ...

    def hear(self, line: str, *, stderr: bool) -> None: ...

    def is_quiet(self, seconds: float) -> None: ...

    def attend(self) -> float | None:
        """Called whenever the loop wakes. Returns the seconds until the next call, or None to end the tree."""


@dataclass(frozen=True)
class Deadlines:
    """`deadline` is on the monotonic clock, which stands still while the machine sleeps."""

    deadline: float
    must_stop: Callable[[], bool]
    linger: float = 0.0  # how long idle leftovers may stay
    stall: float | None = None


@dataclass(frozen=True)
class Ending:
    exit_code: int | None
    cut: Cut | None = None
    background_finished: bool = False
    leftovers_ended: int = 0


class ProcessTree:
    def __init__(self, pipe: WakePipe, listener: Listener, terms: Deadlines) -> None:
        self._pipe = pipe
        self._listener = listener
        self._terms = terms
        self._selector = selectors.DefaultSelector()
        self._lines = {False: Lines(), True: Lines()}  # by whether it is standard error
        self._exit_code: int | None = None
        self._has_children = True
        self._active_at = self._sampled_at = time.monotonic()
        self._cpu = 0.0
        self._known: list[psutil.Process] = []

    def run(self, argv: list[str], cwd: Path, env: dict[str, str], stdin: Path, *, in_order: bool = False) -> Ending:
        """Raises OSError if the program cannot be started. `in_order` joins standard error to standard output."""
        self._cwd, self._marker = cwd, env[ATTEMPT_MARKER]
        self._adopts, self._began = host.adopt_orphans(), time.time() - 2  # start times are known only to the second
        signal.signal(signal.SIGCHLD, lambda *_: None)  # a handler, so that the signal wakes the loop
        try:
            with stdin.open("rb") as source:
                errors = subprocess.STDOUT if in_order else subprocess.PIPE
                child = spawn.start(argv, cwd, env, stdin=source, stdout=subprocess.PIPE, stderr=errors)
            assert child.stdout
            with child.stdout, child.stderr or nullcontext(), self._selector:
                self._child = child
                self._selector.register(self._pipe.reader, selectors.EVENT_READ, None)
                self._selector.register(child.stdout, selectors.EVENT_READ, False)
                if child.stderr:
                    self._selector.register(child.stderr, selectors.EVENT_READ, True)
                return self._follow()
        finally:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            host.adopt_orphans(False)

    def _follow(self) -> Ending:
        terms = self._terms
        try:
            self._listener.started(self._child.pid)
            cut = self._wait(lambda: self._exit_code is not None, terms.stall)
            finished = False
            if cut is None and self._exit_code == 0 and terms.linger and self._jobs():
                self._active_at = time.monotonic()
                cut = self._wait(lambda: not self._jobs(), terms.linger, longest_nap=0.5)
                finished, cut = cut is None, None if cut == "stalled" else cut
        finally:
            exit_code, ended = self._exit_code, len(self._jobs())
            processes.end(self._members, self._pump)
        for _ in range(64):  # more than a pipe holds; a writer that escaped must not keep us here
            if not self._pump(0):
                break
        for stderr, lines in self._lines.items():
            for line in lines.rest():
                self._listener.hear(line, stderr=stderr)
        return Ending(exit_code, cut, finished, ended)

    def _wait(self, is_over: Callable[[], bool], patience: float | None, longest_nap: float = 3600) -> Cut | None:
        while not is_over():
            if self._terms.must_stop():
                return "stopped"
            due = self._listener.attend()
            now = time.monotonic()
            if due is None:
                return "listener"
            if now >= self._terms.deadline:
                return "timeout"
            if patience and self._is_idle(now, patience):
                return "stalled"
            sample_in = max(self._sampled_at, self._active_at) + patience / 4 - now if patience else due
            self._pump(max(0.0, min(due, sample_in, self._terms.deadline - now, longest_nap)))
        return None

    def _is_idle(self, now: float, patience: float) -> bool:
        """No output, no CPU and no change to a file, for all of `patience`."""
        if now < max(self._sampled_at, self._active_at) + patience / 4:
            return False
        cpu = processes.cpu_seconds(self._members())
        if cpu - self._cpu > max(0.025, _BUSY_SHARE * (now - self._sampled_at)):
            self._active_at = now
        self._cpu, self._sampled_at = cpu, now
        quiet_for = now - self._active_at
        if quiet_for < patience / 2:
            return False
        if changed_since(self._cwd, time.time() - quiet_for):
            self._active_at = now
            return False
        if self._exit_code is None and quiet_for < patience:
            self._listener.is_quiet(quiet_for)
        return quiet_for >= patience

    def _pump(self, timeout: float) -> bool:
        """Returns whether there was anything to read."""
        heard = False
        for key, _ in self._selector.select(timeout):
            if key.data is None:
                self._pipe.drain()
            elif data := os.read(key.fd, 1 << 16):
                heard, self._active_at = True, time.monotonic()
                for line in self._lines[key.data].feed(data):
                    self._listener.hear(line, stderr=key.data)
            else:
                self._selector.unregister(key.fileobj)
        self._reap()
        return heard

    def _reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child.pid:
                    self._exit_code = self._child.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            self._has_children = False

    def _jobs(self) -> list[psutil.Process]:
        """A sandbox's first process stays for an instant after the last job."""
        return [process for process in self._members() if processes.name_of(process) != sandbox.PROGRAM]

    def _members(self) -> list[psutil.Process]:
        if self._adopts and not self._has_children:
            return []
        found = []
        if not self._adopts:  # macOS hides the environment of its own programs, such as `sleep` and `bash`
            found = processes.marked(ATTEMPT_MARKER, self._marker) + processes.in_session(self._child.pid, self._began)
            found += processes.with_descendants(processes.living(self._known))
        with suppress(*processes.UNREADABLE):
            found += psutil.Process().children(recursive=True)
        self._known = processes.living(set(found))
        return self._known
