"""Finding and ending the processes that Towpath started: by ancestry or by a marker, never by name."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import psutil

from towpath.model import Command
from towpath.system import spawn
from towpath.system.files import private

GRACE = 3.0
# On macOS psutil now and then lets the last two through, where it means that a process cannot be read.
UNREADABLE = (psutil.Error, OSError, SystemError, RuntimeError)


def living(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    found = []
    for process in processes:
        with suppress(*UNREADABLE):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def name_of(process: psutil.Process) -> str:
    with suppress(*UNREADABLE):
        return process.name()
    return ""


def with_descendants(processes: Iterable[psutil.Process]) -> list[psutil.Process]:
    found = set(processes)
    for process in list(found):
        with suppress(*UNREADABLE):
            found.update(process.children(recursive=True))
    return living(found)


def marked(variable: str, value: str) -> list[psutil.Process]:
    """Processes whose environment carries the marker, and their descendants."""
    found = []
    for pid in psutil.pids():
        with suppress(*UNREADABLE):
            process = psutil.Process(pid)
            if pid != os.getpid() and process.environ().get(variable) == value:
                found.append(process)
    return with_descendants(found)


def in_session(leader: int, since: float, folder: Path | None = None) -> list[psutil.Process]:
    """Members of a session that we opened, which finds those whose environment is empty or cannot be read.

    Long afterwards its number may be another's, and then `folder` says where ours was.
    """
    found = []
    for pid in psutil.pids():
        with suppress(*UNREADABLE):
            process = psutil.Process(pid)
            is_member = leader and os.getsid(pid) == leader and process.create_time() >= since
            if is_member and (folder is None or Path(process.cwd()).is_relative_to(folder)):
                found.append(process)
    return with_descendants(found)


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(*UNREADABLE):
            total += sum(process.cpu_times()[:4])
    return total


def _birth(process: psutil.Process) -> tuple[float, int]:
    with suppress(*UNREADABLE):
        return process.create_time(), process.pid
    return 0.0, process.pid


def end(find: Callable[[], list[psutil.Process]], pause: Callable[[float], object] = time.sleep) -> int:
    """Ask, then force, until `find` finds none. Returns how many there were."""
    seen: set[psutil.Process] = set()
    began = time.monotonic()
    while (left := {*find(), *living(seen)}) and time.monotonic() < began + 3 * GRACE:
        forced = time.monotonic() > began + GRACE
        # Parents first, or a shell would go on to its next command when its child is ended.
        for process in sorted(left if forced else left - seen, key=_birth):
            with suppress(*UNREADABLE):
                process.send_signal(signal.SIGKILL if forced else signal.SIGTERM)
        seen |= left
        pause(0.02)
    return len(seen)


def run_chore(
    command: Command,
    cwd: Path,
    env: Mapping[str, str],
    log: Path,
    timeout: float,
    abort: Callable[[], bool] = lambda: False,
) -> int | None:
    """Run a command that may leave daemons behind. Returns its exit status, or None if it had to be ended."""
    with open(log, "wb", opener=private) as output:
        try:
            child = spawn.start(spawn.argv_of(command), cwd, env, stdout=output, stderr=output)
        except OSError as error:
            output.write(f"{error}\n".encode())
            return 127
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline and not abort():
        with suppress(subprocess.TimeoutExpired):
            return child.wait(0.25)
    tree = with_descendants([psutil.Process(child.pid)])
    end(lambda: living(tree))
    child.wait()
    return None
