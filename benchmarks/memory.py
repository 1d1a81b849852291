"""Peak memory with 64 agents at once, and with one agent that prints 1 GB."""

import re
from pathlib import Path

import psutil
from support.repo import WRITE_OWN_FILE, until

from benchmarks._harness import fresh_repo, warm_up

AGENTS = 64
FLOODS = {
    "nothing": "true",
    "1 GB in lines of 200 bytes": "yes $(printf %0199d 0) | head -c 1000000000",
    "1 GB in one line": "head -c 1000000000 /dev/zero | tr '\\0' x",
}


def peak(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def supervisors(repo):
    forks = [process for process in repo.processes() if "towpath.attempts.launcher" in process.cmdline()]
    return [process for process in forks if process.parent() in forks]


def crowd():
    with fresh_repo() as repo:
        repo.configure(f'touch "$OUT/at-$T"; read <"$OUT/gate"; {WRITE_OWN_FILE}', slots=AGENTS)
        repo.sh('mkfifo "$OUT/gate"')
        names = repo.add_many(AGENTS)
        engine = repo.start("--watch")
        repo.reached(*names)
        most = max(peak(process.pid) for process in supervisors(repo))
        own = max(process.memory_full_info().uss for process in supervisors(repo)) / 1e6
        with (repo.out / "gate").open("w") as gate:
            gate.write("\n" * AGENTS)
            gate.flush()
            until(lambda: len(repo.landed()) == AGENTS)
        print(f"  {AGENTS} agents, all landed: engine {peak(engine.pid):.0f} MB;", end=" ")
        print(f"the largest supervisor {most:.1f} MB, of which {own:.1f} MB is not shared")


def flood(label, command):
    with fresh_repo() as repo:
        repo.configure(f"{command}; hold a; {WRITE_OWN_FILE}")
        repo.add("a")
        engine = psutil.Process(repo.start("--watch").pid)
        until((repo.out / "at-a").exists, timeout=600)
        supervisor = max(peak(process.pid) for process in supervisors(repo))
        repo.release("a")
        until(repo.landed)
        print(f"  an agent prints {label}: engine {peak(engine.pid):.0f} MB, supervisor {supervisor:.0f} MB")


def main():
    warm_up()
    crowd()
    for label, command in FLOODS.items():
        flood(label, command)
