"""1,000 tickets in ten runs: whether the last hundred are slower than the first, and what stays on the disk."""

import shutil

from benchmarks._harness import fresh_repo, timed, warm_up

RUNS, TICKETS = 10, 100
SETUP = "mkdir .venv; touch .venv/pyvenv.cfg; head -c 1000000 /dev/zero >.venv/library"


def megabytes(repo, *paths):
    return sum(int(line.split()[0]) for line in repo.sh(f"du -sk {' '.join(paths)}").splitlines()) / 1000


def main():
    warm_up()
    with fresh_repo() as repo:
        repo.commit({".gitignore": ".venv/\n", **{f"f{number}.txt": "" for number in range(TICKETS)}})
        repo.configure('echo "$T" >"f${T#*-}.txt"; seq 2000', setup=SETUP, check="true")
        folder, seconds = repo.folder / "tickets", []
        for run in range(RUNS):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            for number in range(TICKETS):
                (folder / f"r{run}-{number}.md").write_text(f"---\nwrites: f{number}.txt\n---\n# A ticket\n")
            repo.cli("add", "--from", folder)
            seconds.append(timed(repo.run))
            record = megabytes(repo, ".git/towpath/state.db*", ".git/towpath/tickets.journal")
            rest = megabytes(repo, ".git/towpath", "~/.local/state") - record
            refs = len(repo.git("for-each-ref", "refs/towpath").splitlines())
            print(
                f"  {(run + 1) * TICKETS:5,} tickets: {seconds[-1]:.1f} s; {rest:.1f} MB of logs and checkouts, "
                f"{record:.1f} MB of state, {refs} refs",
                flush=True,
            )
        assert len(repo.landed()) == RUNS * TICKETS
        print(f"  the last hundred took {seconds[-1] / seconds[0]:.2f} times as long as the first")
