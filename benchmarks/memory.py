"""Peak memory with 64 agents at once, and with one agent that prints 1 GB."""

import re
from pathlib import Path

import psutil
from support.yard import WRITE_OWN_FILE, until

from benchmarks._harness import fresh_yard, warm_up

AGENTS = 64
FLOODS = {
    "nothing": "true",
    "1 GB in lines of 200 bytes": "yes $(printf %0199d 0) | head -c 1000000000",
    "1 GB in one line": "head -c 1000000000 /dev/zero | tr '\\0' x",
}


def peak(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def supervisors(yard):
    forks = [process for process in yard.processes() if "towpath.workers.launcher" in process.cmdline()]
    return [process for process in forks if process.parent() in forks]


def crowd():
    with fresh_yard() as yard:
        yard.configure(f'touch "$OUT/at-$T"; read <"$OUT/gate"; {WRITE_OWN_FILE}', slots=AGENTS)
        yard.sh('mkfifo "$OUT/gate"')
        names = yard.add_many(AGENTS)
        engine = yard.start("--watch")
        yard.reached(*names)
        most = max(peak(process.pid) for process in supervisors(yard))
        own = max(process.memory_full_info().uss for process in supervisors(yard)) / 1e6
        with (yard.out / "gate").open("w") as gate:
            gate.write("\n" * AGENTS)
            gate.flush()
            until(lambda: len(yard.landed()) == AGENTS)
        print(f"  {AGENTS} agents, all landed: engine {peak(engine.pid):.0f} MB;", end=" ")
        print(f"the largest supervisor {most:.1f} MB, of which {own:.1f} MB is not shared")


def flood(label, command):
    with fresh_yard() as yard:
        yard.configure(f"{command}; hold a; {WRITE_OWN_FILE}")
        yard.add("a")
        engine = psutil.Process(yard.start("--watch").pid)
        until((yard.out / "at-a").exists, timeout=600)
        supervisor = max(peak(process.pid) for process in supervisors(yard))
        yard.release("a")
        until(yard.landed)
        print(f"  an agent prints {label}: engine {peak(engine.pid):.0f} MB, supervisor {supervisor:.0f} MB")


def main():
    warm_up()
    crowd()
    for label, command in FLOODS.items():
        flood(label, command)
