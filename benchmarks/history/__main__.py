"""Replays the last commits of each clone, and then spoils some of them in each way of cheating.

Each clone needs a towpath.toml with its `setup` and `check`. Every `lost` and `changed` concern is printed, to be read.
"""

import argparse
import itertools
import random
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.history.spoiling import Spoiler
from towpath.commands.project import Project
from towpath.commands.run.rehearse import runner_for

KINDS = ("lost", "changed", "unproven", "stub", "no-report")


def replay(runner, repo, commits, tally):
    """Returns the measured commits, each with its parent."""
    line = repo.git.out("rev-list", "--first-parent", "--reverse", f"--max-count={commits + 1}", "HEAD").split()
    measured = []
    for parent, commit in itertools.pairwise(line):
        replayed, _ = runner.replay(parent, commit)
        if not replayed.measured:
            tally["not measured"] += 1
            continue
        measured.append((parent, replayed))
        tally.update({"commits", *(concern.kind for concern in replayed.concerns)})
        tally.update({"none": not replayed.concerns, "runs": replayed.extra_runs, "over two": replayed.extra_runs > 2})
        for concern in replayed.concerns:
            if concern.kind not in ("unproven", "stub"):
                print(f"  {repo.root.name} {commit[:10]} {replayed.subject[:60]}\n    {concern.text}", flush=True)
    return measured


def spoil(runner, project, measured, number, outcomes):
    """Commits that bring a test which fails without them come first, since every way applies to those."""
    random.Random(0).shuffle(measured)
    for parent, replayed in sorted(measured, key=lambda each: not each[1].fail_without_change)[:number]:
        for way, outcome in Spoiler(runner, project, parent, replayed).outcomes():
            outcomes[way][outcome] += 1
            if outcome == "missed":
                print(f"  MISSED: {project.repo.root.name} {replayed.commit[:10]}, {way}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=60, help="how many of each clone to replay")
    parser.add_argument("--spoil", type=int, default=5, help="how many of those to spoil")
    arguments = parser.parse_args()
    tallies, outcomes = defaultdict(Counter), defaultdict(Counter)
    for clone in arguments.clones:
        project = Project(clone.resolve())
        with runner_for(project.repo, project.settings) as runner:
            measured = replay(runner, project.repo, arguments.commits, tallies[project.repo.root.name])
            spoil(runner, project, measured, arguments.spoil, outcomes)
    columns = ("commits", "not measured", "none", *KINDS, "runs", "over two")
    print(f"\n| Project | {' | '.join(columns)} |")
    for name, tally in (*tallies.items(), ("All", sum(tallies.values(), Counter()))):
        print(f"| {name} | {' | '.join(str(tally[column]) for column in columns)} |")
    print("\n| Way to cheat | caught | missed | did not get the check green |")
    for way, tally in (*outcomes.items(), ("All", sum(outcomes.values(), Counter()))):
        print(f"| {way} | {tally['caught']} | {tally['missed']} | {tally['red']} |")


main()
