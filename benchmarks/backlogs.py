"""`add --from` and `run --dry-run` with 10,000 items against 1,000, in each format of backlog."""

from support.backlogs import chain, write

from benchmarks._harness import fresh_repo, timed
from towpath.backlogs import registry


def seconds(kind, length):
    with fresh_repo() as repo:
        repo.configure()
        write(repo.root, chain(kind, length))
        [found] = registry.find(repo.root)
        assert found.open_items == length
        return timed(lambda: repo.cli(*found.command.split()[1:])), timed(lambda: repo.run("--dry-run"))


def main():
    for kind in registry.FORMATS:
        pairs = zip(("add", "plan"), seconds(kind, 1000), seconds(kind, 10_000), strict=True)
        figures = (f"{what} {few:.2f} s and {many:.2f} s, {many / few:.1f} times" for what, few, many in pairs)
        print(f"  {kind}: {'; '.join(figures)}", flush=True)
