"""Forks a supervisor for each attempt. Python's start-up is paid once, and the forks share its memory.

It ends when the engine does. The supervisors, each in a session of its own, go on.
"""

import gc
import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec

from towpath.git.repo import Repo
from towpath.model.attempt import Spec
from towpath.model.problem import Problem
from towpath.model.settings import Settings
from towpath.rules import globs
from towpath.rules.messages import commit_message
from towpath.system import processes
from towpath.system.folders import state_folder
from towpath.workers import environment, supervisor
from towpath.workers.checkout import Notes
from towpath.workers.folder import Progress
from towpath.workers.local import KEY_WIDTH


def main(root: str, common_dir: str, home: str) -> None:
    repo = Repo(Path(root), Path(common_dir))
    repo.home = Path(home)
    line = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    _warm_up(repo)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()
    while True:
        message, descriptors, _flags, _address = socket.recv_fds(line, KEY_WIDTH, 1)
        if not descriptors:
            return
        if os.fork() == 0:
            line.close()
            _become_supervisor(repo, message.decode().strip())
        os.close(descriptors[0])


def _warm_up(repo: Repo) -> None:
    """Do once what every supervisor would do first, since a slot stands idle meanwhile."""
    with suppress(Problem):
        environment.push_urls(repo.common_dir)
    _ = state_folder(), repo.identity
    processes.adopt_orphans(False)
    globs.covers(Settings().merge.append_only, "")
    commit_message("")
    for record in (Spec, Progress, Notes):
        msgspec.json.Decoder(record)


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
