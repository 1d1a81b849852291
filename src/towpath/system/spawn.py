"""Starting a program in a session of its own, where neither Ctrl-C nor the end of Towpath reaches it."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from towpath.model import Command

Stream = int | IO[bytes]
_INHIBITORS = (
    ["caffeinate", "-i"],
    ["systemd-inhibit", "--what=idle:sleep", "--who=towpath", "--why=Agents are at work"],
)


def argv_of(command: Command) -> list[str]:
    return ["/bin/sh", "-c", command] if isinstance(command, str) else list(command)


def start(
    argv: Sequence[str | Path],
    cwd: Path,
    env: Mapping[str, str] | None = None,
    *,
    stdin: Stream = DEVNULL,
    stdout: Stream = DEVNULL,
    stderr: Stream = DEVNULL,
    pass_fds: Sequence[int] = (),
) -> Popen[bytes]:
    return Popen(
        argv, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, pass_fds=pass_fds, start_new_session=True
    )


def kept_awake() -> AbstractContextManager[object]:
    """The inhibitor of sleep wraps a `cat` that reads from us, so it ends with this process even after `kill -9`."""
    inhibitor = next((argv for argv in _INHIBITORS if shutil.which(argv[0])), None)
    return start([*inhibitor, "cat"], Path("/"), stdin=PIPE) if inhibitor else nullcontext()
