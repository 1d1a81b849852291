"""Loaded into every Towpath process of a sweep. It logs each effect, and brings on the fault at the chosen one.

An effect is whatever Python's audit events report as starting a process or changing a file, and every SQLite commit.
Nothing in Towpath is marked for this, so a new effect is a new point.
"""

import json
import os
import re
import sqlite3
import sys
from contextlib import suppress

FILES = {"os.rename", "os.remove", "os.mkdir", "os.symlink", "os.link", "os.truncate", "shutil.rmtree"}
PLAN = json.loads(os.environ["SWEEP"])
LOG = os.open(PLAN["log"], os.O_RDWR | os.O_APPEND | os.O_CREAT)
PROCESS = "supervisor" if "towpath.attempts.launcher" in sys.orig_argv else "engine"
is_striking = False


def what_of(event, args):
    if event == "subprocess.Popen":
        words = [str(word) for word in args[1]]
        verb = next((word for word in words[1:] if re.fullmatch(r"[a-z][a-z-]*", word)), "")
        return f"git {verb}" if os.path.basename(words[0]) == "git" else "start"
    if event == "open":
        is_write = args[2] & (os.O_WRONLY | os.O_RDWR) and isinstance(args[0], str | os.PathLike)
        is_change = is_write and (args[2] & (os.O_TRUNC | os.O_APPEND) or not os.path.exists(args[0]))
        return "write" if is_change and args[0] != os.devnull else None
    if event in ("os.mkdir", "os.remove") and os.path.lexists(args[0]) == (event == "os.mkdir"):
        return None  # it would change nothing
    return event if event in FILES or event in ("commit", "os.fork") else None


def own_frames():
    frame, found = sys._getframe(2), []
    while frame:
        name = frame.f_globals.get("__name__", "")
        if name.startswith("importlib") or (
            not found and name == "shutil" and "rmtree" in frame.f_back.f_code.co_names
        ):
            return []  # a cache of byte code, or one file of a tree that counts as a whole
        found += [frame] * name.startswith("towpath.")
        frame = frame.f_back
    return found


def hear(event, args):
    what = None if is_striking else what_of(event, args)
    if not what or not (frames := own_frames()):
        return
    callers = [f for f in frames if not f.f_globals["__name__"].startswith(("towpath.git.runner", "towpath.system"))]
    names = (f"{frame.f_globals['__name__'].rpartition('.')[2]}.{frame.f_code.co_name}" for frame in callers[:2])
    line = f"{PROCESS}: {what} in {' < '.join(names)}\n".encode()
    os.write(LOG, line)
    if "point" not in PLAN or os.path.exists(PLAN["struck"]):
        return
    lines = os.pread(LOG, 1 << 24, 0).splitlines(keepends=True)
    if PLAN["point"] is None and len(lines) >= PLAN["time"]:
        strike(args)
    elif line.decode().strip() == PLAN["point"] and lines.count(line) >= PLAN["time"]:
        strike(args) if PLAN["when"] == "before" else strike_on_return(frames[0], args)


def strike_on_return(frame, args):
    def trace(_frame, event, _value):
        if event == "return":
            sys.settrace(None)
            strike(args)
        return trace

    sys.settrace(lambda *_: None)
    frame.f_trace = trace


def strike(args):
    global is_striking  # noqa: PLW0603
    is_striking = True
    try:
        with suppress(FileExistsError):
            os.mkdir(PLAN["struck"])
            os.mkdir(f"{PLAN['struck']}/{PROCESS}")
            FAULTS[PLAN["fault"]](args)
    finally:
        is_striking = False


def kill(_):
    """A supervisor takes the engine along, as when the machine runs out of memory."""
    for pid in (int(os.environ["SWEEP_ENGINE"]), os.getpid()):
        with suppress(ProcessLookupError):
            os.kill(pid, 9)


def fill_the_disk(_):
    with suppress(OSError), open(PLAN["filler"], "wb", buffering=0) as filler:
        while True:
            filler.write(bytes(1 << 16))


FAULTS = {
    "kill": kill,
    "git": lambda args: args[1].insert(1, "--fail-on-purpose"),
    "disk": fill_the_disk,
    "remote": lambda _: os.rename(PLAN["remote"], PLAN["remote"] + ".away"),
}


class Connection(sqlite3.Connection):
    def __enter__(self):
        self.changes_before = self.total_changes
        return super().__enter__()

    def __exit__(self, *raised):
        if self.total_changes != self.changes_before:
            hear("commit", ())
        return super().__exit__(*raised)


os.environ.setdefault("SWEEP_ENGINE", str(os.getpid()))
connect = sqlite3.connect
sqlite3.connect = lambda *args, **options: connect(*args, factory=Connection, **options)
sys.addaudithook(hear)
