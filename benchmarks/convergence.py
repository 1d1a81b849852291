"""The verdict on 64 worktrees of 3,000 files with 300 branches, against the naive serial shell loop.

The loop is `git status` in each worktree, one `rev-list` and `stash list`. Runs alternate, and medians are given.
"""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

from support.repo import TOWPATH, TestRepo

WORKTREES, FILES, BRANCHES, COMMITS, RUNS = 64, 3000, 300, 2000, 9
NAIVE = """git worktree list --porcelain | sed -n 's/^worktree //p' | while read -r tree; do
  git -C "$tree" status --porcelain
done
git rev-list --branches --not --remotes
git stash list"""


def _history() -> Iterator[str]:
    """A third of the branches were squash-merged, a third are pushed and a third are not."""

    def commit(ref: str, mark: int, parent: int, edits: dict[int, str]) -> str:
        header = (
            f"commit refs/heads/{ref}\nmark :{mark}\ncommitter B <b@example.invalid> {1_700_000_000 + mark} +0000\n"
        )
        parts = [header, "data 1\nc\n", f"from :{parent}\n" if parent else ""]
        for number, text in edits.items():
            body = f"line of {number}\n" * 40 + text
            parts.append(f"M 644 inline part{number % 60}/file{number}.txt\ndata <<END\n{body}\nEND\n")
        return "".join(parts)

    yield commit("main", 1, 0, dict.fromkeys(range(FILES), ""))
    for mark in range(2, COMMITS + 1):
        number = (mark - 10) // 6
        edits = {mark * 7 % FILES: f"main {mark}"}
        is_squash = 0 <= number < BRANCHES and mark % 6 == 4 and number % 3 == 0
        yield commit("main", mark, mark - 1, {number * 10: f"branch {number}"} if is_squash else edits)
    for number in range(BRANCHES):
        first = COMMITS + 1 + 2 * number
        yield commit(f"b{number}", first, number * 6 + 5, {number * 10: "draft"})
        yield commit(f"b{number}", first + 1, first, {number * 10: f"branch {number}"})


def _build(repo: TestRepo) -> None:
    stream = "".join(_history()).encode()
    subprocess.run(["git", "fast-import", "--quiet", "--force"], cwd=repo.root, env=repo.env, input=stream, check=True)
    repo.git("reset", "-q", "--hard")
    repo.add_remote()
    repo.git("push", "-q", "origin", *(f"b{number}" for number in range(1, BRANCHES, 3)))
    for number in range(WORKTREES):
        tree = repo.folder / f"tree{number}"
        repo.git("worktree", "add", "-q", str(tree), f"b{number * 4}")
        if number % 4 == 0:
            (tree / "part0/file0.txt").write_text("edited\n")
    time.sleep(1.1)  # git hashes a file again and again until the index is a second younger than it
    repo.sh(NAIVE)


def _timed(repo: TestRepo, argv: list[str]) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, spent = time.perf_counter(), cpu()
    subprocess.run(argv, cwd=repo.root, env=repo.env, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began, cpu() - spent


def compare(repo: TestRepo) -> None:
    print("  found:", json.dumps(repo.json("convergence", expect=1)["tallies"]))
    commands = {"naive loop": ["bash", "-c", NAIVE], "towpath": [TOWPATH, "convergence", "--json"]}
    runs = [[_timed(repo, argv) for argv in commands.values()] for _ in range(RUNS)]
    naive, ours = ([statistics.median(run[who][what] for run in runs) for what in (0, 1)] for who in (0, 1))
    for name, (wall, cpu) in zip(commands, (naive, ours), strict=True):
        print(f"  {name:10}  wall {wall:.2f} s  CPU {cpu:.2f} s")
    print(f"  ratio       wall {ours[0] / naive[0]:.2f}    CPU {ours[1] / naive[1]:.2f}    (the limit is 1.2, wall)")


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="towpath-bench-") as folder:
        repo = TestRepo(folder)
        _build(repo)
        compare(repo)
