"""`status` in bare Python starts, and `add --from` with 10,000 tickets against 1,000."""

import subprocess
import sys
from statistics import median

from support.repo import TOWPATH

from benchmarks._harness import fresh_repo, timed

ROUNDS = 15


def add(repo, number):
    """One in five comes after another, and all share 200 folders."""
    folder = repo.folder / "tickets"
    folder.mkdir()
    for n in range(number):
        after = f"after: t{n - 4}\n" * (n % 5 == 4)
        text = f"---\nwrites: [t{n}.txt, src/part{n % 200}/**]\n{after}---\n# Ticket {n}\n\nDo it.\n"
        (folder / f"t{n}.md").write_text(text)
    repo.configure()
    return timed(lambda: repo.cli("add", "--from", folder))


def in_starts(repo, *args):
    def seconds(*argv):
        return timed(lambda: subprocess.run(argv, cwd=repo.root, env=repo.env, stdout=subprocess.DEVNULL, check=True))

    pairs = [(seconds(sys.executable, "-c", ""), seconds(TOWPATH, *args)) for _ in range(ROUNDS)]
    bare, own = map(median, zip(*pairs, strict=True))
    return f"{own * 1000:.0f} ms, {own / bare:.1f} starts of {bare * 1000:.0f} ms"


def main():
    with fresh_repo() as repo:
        add(repo, 10)
        print(f"  status, 10 tickets: {in_starts(repo, 'status')}")
    with fresh_repo() as repo:
        few = add(repo, 1000)
    with fresh_repo() as repo:
        many = add(repo, 10_000)
        print(f"  status --json, 10,000 open tickets: {in_starts(repo, 'status', '--json')}")
    print(f"  add --from: {few:.2f} s and {many:.2f} s, {many / few:.1f} times the time")
