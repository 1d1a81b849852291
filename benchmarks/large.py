"""32 tickets on 4 slots in a repository of 30,000 files, with a 10 s `setup` and with none, beside the peers."""

import os

from benchmarks import _peers
from benchmarks._harness import fresh_repo, timed, warm_up
from benchmarks.throughput import AGENT

TICKETS, SLOTS, FILES = 32, 4, 30_000
SETUP = "sleep 10 && mkdir .venv && touch .venv/pyvenv.cfg"


def fill(repo, folder):
    for number in range(FILES):
        path = folder / f"packages/p{number // 1000}/m{number // 25 % 40}/f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"def f{number}_{line}():\n    return {line}\n" for line in range(20)))
    (folder / ".gitignore").write_text(".venv/\n")
    repo.sh("git add -A; git -c gc.auto=0 commit -qm Files; git repack -adq", cwd=folder)
    os.sync()


def towpath(setup):
    with fresh_repo() as repo:
        fill(repo, repo.root)
        repo.configure(slots=SLOTS, **({"setup": setup} if setup else {}))
        repo.script("agent", AGENT)
        repo.add_many(TICKETS)
        seconds = timed(repo.run)
        assert len(repo.landed()) == TICKETS
        return seconds, repo.json("report")["total"]["setups"]


def main():
    warm_up()
    for setup in (SETUP, ""):
        (own, setups), script = towpath(setup), _peers.plain_script(TICKETS, SLOTS, AGENT, setup, fill)
        alluvium = _peers.alluvium(TICKETS, SLOTS, setup, fill)
        print(f"  {'a 10 s setup' if setup else 'no setup'}: Towpath {own:.1f} s, with {setups} runs of it")
        print(f"    {own / script:.2f} of the script's {script:.1f} s")
        print(f"    {own / alluvium:.2f} of Alluvium's {alluvium:.1f} s", flush=True)
