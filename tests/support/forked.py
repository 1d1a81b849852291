"""Runs Towpath's entry point in a process that is forked from one which has its modules loaded.

Tests call `add`, `status` and `show` thousands of times to set up and to look, and nine tenths of each call is imports.
Every other command, and each of these in `repo.sh`, starts as it does for users.
"""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess

COMMANDS = ("add", "status", "show")
_MODULES = ("main", "tickets", "status", "show")
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(
    [
        "pytest",
        "psutil",
        "towpath.engine.executors",
        "towpath.scanning.masking",
        "towpath.commands.settings.settings_file",
    ]
    + [f"towpath.cli.{name}" for name in _MODULES]
)


def _call(argv, cwd, env, umask, folder):
    from towpath.cli.main import main

    os.chdir(cwd)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.path[:0], tempfile.tempdir = argv, [env["PYTHONPATH"]], None
    for number in (1, 2):
        os.dup2(os.open(f"{folder}/{number}", os.O_WRONLY | os.O_CREAT), number)
    main()


def run(argv, cwd, env):
    os.umask(umask := os.umask(0o022))
    with tempfile.TemporaryDirectory() as folder:
        process = _context.Process(target=_call, args=(argv, cwd, env, umask, folder))
        process.start()
        process.join()
        return CompletedProcess(argv, process.exitcode, *(Path(folder, name).read_text() for name in "12"))
