"""A run that lost its power with a ticket in every state, kept as an archive for each release.

Record one for a release, and never again:  PYTHONPATH=tests .venv/bin/python -m release.in_flight 0.2
"""

import io
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

from support.repo import TestRepo, until

STATES = Path(__file__).with_name("states")
BUILD = """echo "$T $N" >>"$T.txt"
case $T in
  building) hold all;;
  failed) [ -e "$OUT/go-all" ];;
  judges) echo "Be brief." >AGENTS.md;;
esac"""
REVIEW = """case $T in
  reviewing) hold all;;
  reworking) [ $N != 1 ] || { fail "Once more"; exit; }; hold all;;
esac; pass"""
PROBE = '[ "$TOWPATH_TICKET" != waiting ] || [ -e "$OUT/go-all" ] || exit 75'
CHECK = '[ "$TOWPATH_STAGE" != merge ] || [ ! -e merging.txt ] || "$OUT/../hold" all'
_NOT_KEPT = ("engine.json", "engine-output", "hooks", "ports")


def _fly(repo):
    repo.add_remote()
    stages, probe = ["claim", "build", "code-review", "ci", "merge"], {"kind": "wait", "probe": PROBE, "every": "1s"}
    settings = {"check": CHECK, "check_quick": "true", "slots": 8, "checkpoint": {"every": "1s"}}
    repo.configure(BUILD, review=REVIEW, stages=stages, stage={"ci": probe}, **settings)
    repo.add("landed", "failed", "cancelled")
    repo.add("judges", writes=["judges.txt", "AGENTS.md"])
    repo.cli("cancel", "cancelled")
    repo.run(expect=1)
    repo.add("building", "reviewing", "reworking", "waiting", "merging")
    repo.add("queued", after="building")
    engine = repo.start()
    until(lambda: repo.starts("reworking").count("code-review") == 2 and "code-review" in repo.starts("reviewing"))
    until(lambda: repo.ticket("merging")["doing"] == "checking" and repo.ticket("merging")["stage"] == "merge")
    until(lambda: "pending" in str(repo.ticket("waiting")["reason"]))
    until(lambda: repo.git("for-each-ref", "refs/towpath/checkpoints/building", cwd=repo.remote))
    repo.kill_everything()
    engine.wait()


def _database(folder):
    return closing(sqlite3.connect(folder / "repo/.git/towpath/state.db"))


def _home_of(repo):
    return next(repo.home.glob(".local/state/towpath/repos/*"))


def record(version):
    def anonymous(member):
        is_kept = not (member.isfifo() or Path(member.name).name in _NOT_KEPT)
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False) if is_kept else None

    with tempfile.TemporaryDirectory(prefix="towpath-in-flight-") as folder:
        repo = TestRepo(folder)
        _fly(repo)
        with tarfile.open(STATES / f"{version}.tar.xz", "x:xz") as archive:
            for path in sorted(repo.folder.iterdir()):
                archive.add(path, path.name, filter=anonymous)
            origin = tarfile.TarInfo("origin")
            origin.size = len(bytes(repo.folder))
            archive.addfile(origin, io.BytesIO(bytes(repo.folder)))


def unpack(repo, path):
    """The one thing changed is the folder that it was recorded in. The ledger's owner and the home follow from that."""
    from towpath.git.repo import Repo

    repo.sh("rm -rf repo", cwd=repo.folder)
    with tarfile.open(path) as archive:
        archive.extractall(repo.folder, filter="fully_trusted")
    old_home = _home_of(repo)
    old_id, new_id = old_home.name.rpartition("-")[2], Repo(repo.root, repo.root / ".git").identity
    (repo.root / ".git/towpath/site").unlink()  # asking for the identity made it
    old_home.rename(old_home.with_name(old_home.name.replace(old_id, new_id)))
    swaps = [((repo.folder / "origin").read_text(), str(repo.folder)), (old_id, new_id)]
    with _database(repo.folder) as db, db:
        for table in ("tickets", "history"):
            for old, new in swaps:
                db.execute(f"UPDATE {table} SET data = CAST(replace(data, ?, ?) AS BLOB)", [old, new])
    for file in repo.folder.rglob("*"):
        if file.name in ("config", "gitdir", ".git", "began", "towpath.toml") or file.suffix == ".json":
            for old, new in swaps if file.is_file() else ():
                file.write_text(file.read_text().replace(old, new))
    listed = repo.git("show", "refs/towpath/tickets:tickets.v1.jsonl", cwd=repo.remote).replace(old_id, new_id)
    (repo.out / "listed").write_text(listed + "\n")
    repo.sh(
        """tree=$(printf '100644 blob %s\\ttickets.v1.jsonl\\n' $(git hash-object -w "$OUT/listed") | git mktree)
        git update-ref refs/towpath/pushed/origin/tickets $(git commit-tree -m Moved $tree)
        git push -qf origin refs/towpath/pushed/origin/tickets:refs/towpath/tickets"""
    )


if __name__ == "__main__":
    record(sys.argv[1])
