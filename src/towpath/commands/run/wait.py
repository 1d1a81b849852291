"""Runs a probe until it decides, by the same rule as a wait stage. It needs no repository."""

import os
import shutil
import tempfile
import time
from pathlib import Path

from towpath.core.stages import wait as rules
from towpath.model import Command, Record, UserError, plain
from towpath.system import processes
from towpath.system.files import read_end


class Waited(Record, frozen=True, omit_defaults=False):
    ending: rules.Ending
    probes: int
    seconds: float
    exit_code: int | None
    output: str


def wait(words: tuple[str, ...], every: float, timeout: float) -> Waited:
    """One word that is no program is taken as a shell string."""
    command: Command = words
    if not shutil.which(words[0]):
        if len(words) > 1 or " " not in words[0]:
            raise UserError(f"Cannot run {words[0]}: there is no such program, or it is not executable.")
        command = words[0]
    began, blocked, probes = time.monotonic(), 0, 0
    deadline = began + timeout
    with tempfile.TemporaryDirectory(prefix="towpath-wait-") as folder:
        log = Path(folder, "output")
        while True:
            patience = min(rules.LONGEST_PROBE, max(deadline - time.monotonic(), min(every, timeout), 1))
            code = processes.run_chore(command, Path.cwd(), os.environ, log, patience)
            probes += 1
            ending, blocked = rules.judge(rules.answer_for(code), blocked, is_late=time.monotonic() >= deadline)
            if ending:
                return Waited(ending, probes, time.monotonic() - began, code, plain(read_end(log, 4000)).strip())
            time.sleep(max(0.0, min(every, deadline - time.monotonic())))
