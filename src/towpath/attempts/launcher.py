"""Forks a supervisor for each attempt. Python's start-up is paid once, and the forks share its memory.

It ends when the engine does. The supervisors, each in a session of its own, go on.
"""

import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from towpath.attempts import supervisor
from towpath.attempts.local import KEY_WIDTH
from towpath.checkouts.environment import push_urls
from towpath.git import Repo
from towpath.model import UserError


def main(root: str, common_dir: str, home: str) -> None:
    repo = Repo(Path(root), Path(common_dir))
    repo.home = Path(home)
    line = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with suppress(UserError):
        push_urls(repo.common_dir)  # read once for all, before any agent can change them
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _flags, _address = socket.recv_fds(line, KEY_WIDTH, 1)
        if not descriptors:
            return
        if os.fork() == 0:
            line.close()
            _become_supervisor(repo, message.decode().strip())
        os.close(descriptors[0])


def _become_supervisor(repo: Repo, key: str) -> None:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        supervisor.supervise(repo, key)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
