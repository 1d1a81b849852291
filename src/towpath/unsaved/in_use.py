"""The processes that are using a folder: working in it, running from it, or holding one of its files open."""

import os
from collections.abc import Iterator
from contextlib import suppress

from towpath.system import host
from towpath.system.files import read_small


def of(folder: str) -> list[str]:
    """Each as "name (pid N)". Only root can see other people's."""
    inside = os.path.realpath(folder) + "/"
    places = _from_proc() if host.has_proc() else _from_psutil()
    pids = dict.fromkeys(pid for pid, path in places if f"{path}/".startswith(inside))
    return [f"{read_small(f'/proc/{pid}/comm') or 'a process'} (pid {pid})" for pid in pids]


def _from_proc() -> Iterator[tuple[int, str]]:
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            yield int(pid), os.readlink(f"/proc/{pid}/exe")
            links = ["cwd", *(f"fd/{number}" for number in os.listdir(f"/proc/{pid}/fd"))]
        except OSError:
            continue  # the kernel's own, someone else's, or gone
        for link in links:
            try:
                yield int(pid), os.readlink(f"/proc/{pid}/{link}")
            except OSError:
                continue


def _from_psutil() -> Iterator[tuple[int, str]]:
    import psutil

    from towpath.system.processes import UNREADABLE

    for process in psutil.process_iter():
        for read in (process.cwd, process.exe):
            with suppress(*UNREADABLE):
                yield process.pid, read()
        with suppress(*UNREADABLE):
            yield from ((process.pid, file.path) for file in process.open_files())
