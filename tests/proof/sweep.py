"""Takes one ticket through every stage on real git, once for each fault at each point: `make sweep`.

The points are what a run without faults was seen to do; see `site/sitecustomize.py`. The stories in `mornings.py` are
swept at each commit of the state, and at every point that this run does not reach.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from support.repo import TestRepo, until
from support.scanning import shared_scanner

from proof import mornings

HERE = Path(__file__).parent
FAULTS = ("kill", "git", "disk", "remote")
STAGES = ["claim", "brief", "build", "code-review", "simplify", "arm", "merge"]
# It says what it wrote only once that is on the disk.
WRITES = """for file in a.txt notes.ignored; do
    echo "$STAGE $N" >>$file || exit 1; echo "$file $STAGE $N" >>"$OUT/wrote"
done"""
# A crash beside one of these is the same as a crash beside the effect before it.
READERS = (
    *("rev-parse", "rev-list", "cat-file", "diff-tree", "ls-files", "for-each-ref", "merge-base", "check-attr"),
    *("status", "log", "version", "remote", "config", "symbolic-ref", "var"),
)
_OUTAGE = 4.0
_RECOVERY_STEPS = 60


class Case(NamedTuple):
    """`again` is the effect of the recovery at which it is killed once more."""

    fault: str
    point: str
    time: int
    when: str = "before"
    again: int = 0
    story: str = ""

    def __str__(self):
        again = f", and at effect {self.again} of the recovery" if self.again else ""
        return f"{self.fault} {self.when} [{self.point}] #{self.time}{again} {self.story}"


@contextmanager
def ticket_ready(story="", *, small_disk=False):
    with tempfile.TemporaryDirectory(prefix="towpath-sweep-") as folder:
        disk = Path(folder, "disk")
        disk.mkdir()
        if small_disk:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "none", disk], check=True)
        repo = TestRepo(disk)
        repo.out, repo.remote = Path(folder), Path(folder, "remote.git")
        repo.env["OUT"] = folder
        try:
            repo.commit({".gitignore": "*.ignored\n"})
            repo.add_remote()
            scripts = {"brief": "true", "simplify": WRITES}
            settings = {"land": "push", "check": "true", "limits": {"free_disk": 0}}
            if told := mornings.STORIES.get(story):
                repo.configure(mornings.BUILD, **settings)
                repo.add(told.ticket)
                if told.is_run_before:
                    repo.run(expect=None)
            else:
                repo.configure(WRITES, arm="pass", stages=STAGES, scripts=scripts, **settings)
                repo.add("a")
            yield repo
        finally:
            repo.kill_everything()
            if small_disk:
                subprocess.run(["umount", "-l", disk], check=True)


def run_with(repo, name, words=("run",), **plan):
    """Returns whether the fault struck."""
    paths = {"log": repo.out / f"{name}.log", "struck": repo.out / f"{name}.struck", "filler": repo.folder / "filler"}
    plan = json.dumps({**plan, **paths, "remote": repo.remote}, default=str)
    modules = (str(HERE / "site"), repo.env["PYTHONPATH"])
    plain, repo.env = repo.env, {**repo.env, "SWEEP": plan, "PYTHONPATH": os.pathsep.join(modules)}
    engine = repo.start(*words[1:], command=words[0])
    repo.env = plain
    until(lambda: engine.poll() is not None or paths["struck"].exists())
    with suppress(subprocess.TimeoutExpired):
        engine.wait(_OUTAGE)  # some runs end during the outage, and some outlast it
    paths["filler"].unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        os.rename(f"{repo.remote}.away", repo.remote)
    engine.wait(120)
    return paths["struck"].exists()


def _points(story=""):
    with ticket_ready(story) as repo:
        for step in mornings.STORIES[story].steps if story else [mornings.RUN]:
            run_with(repo, "survey", step.words)
        assert repo.landed(repo.remote), repo.read("engine-output")
        return Counter(repo.read("survey.log").splitlines())


def cases(stories=("", *mornings.STORIES)):
    known = _points()
    found = _cases_at(known) * ("" in stories)
    for story in filter(None, stories):
        new = {point: times for point, times in _points(story).items() if point not in known or ": commit " in point}
        found += [case._replace(story=story, again=0) for case in _cases_at(new)]
    return found


def _cases_at(seen):
    points = [(point, number) for point, times in seen.items() for number in range(1, times + 1)]
    verbs = {point: point.split()[2] if ": git " in point else None for point in seen}
    found = []
    for point, number in points:
        verb = verbs[point]
        if verb not in READERS:
            for when in ("before", "after"):
                again = 1 + zlib.crc32(f"{point}{number}{when}".encode()) % _RECOVERY_STEPS
                found.append(Case("kill", point, number, when, again))
            found += [Case("disk", point, number)] * (" os.remove " not in point and " shutil.rmtree " not in point)
        found += [Case("git", point, number)] * bool(verb)
        found += [Case("remote", point, number, when) for when in ("before", "after")] * (
            verb in ("push", "fetch", "ls-remote")
        )
    return found


def endure(case):
    """Returns whether the fault struck: threads take turns differently, so a run may not reach every point."""
    with ticket_ready(case.story, small_disk=case.fault == "disk") as repo:
        if case.story:
            return _endure_morning(repo, case)
        if not run_with(repo, "first", **case._asdict()):
            return False
        if case.again:
            run_with(repo, "again", fault="kill", point=None, time=case.again)
        if repo.run(expect=None).returncode and case.fault != "kill":  # a long outage may rightly end at a person
            repo.cli("retry", "a", expect=None)
            repo.run(expect=None)
        judge(repo, case)
    return True


def _endure_morning(repo, case):
    story, has_struck = mornings.STORIES[case.story], False
    for step in story.steps:
        has_struck = has_struck or run_with(repo, "first", step.words, **case._asdict())
        if has_struck and step.is_needed(mornings.states(repo)):
            repo.cli(*step.words, expect=None if step is mornings.RUN else 0)
        for row in (
            repo.json("status")["tickets"] if has_struck and step is mornings.RUN and case.fault != "kill" else ()
        ):
            if row["actions"][:1] == ["retry"]:
                repo.cli("retry", row["id"])
                repo.run(expect=None)
    story.judge(repo)
    _is_sound(repo)
    return has_struck


def _is_sound(repo):
    output = repo.read("engine-output")
    assert "Traceback" not in output and " bug" not in output, output  # the space tells it from a random folder name
    repo.git("fsck", "--no-dangling", "--connectivity-only")
    until(lambda: not repo.processes(), 20)


def judge(repo, case):
    output = repo.read("engine-output")
    assert repo.ticket("a")["state"] == "landed", f"the run did not finish: {repo.ticket('a')['reason']}\n{output}"
    assert repo.landed(repo.remote) == ["a"], "it did not land exactly once"
    kept = {
        "a.txt": repo.on_main("a.txt", repo.remote),
        "notes.ignored": "".join(path.read_text() for path in repo.home.rglob("notes.ignored")),
    }
    for file, line in (row.split(" ", 1) for row in repo.read("wrote").splitlines()):
        assert line in kept[file], f"lost: {line} in {file}"
    if case.fault == "kill" and not list(repo.out.glob("*.struck/supervisor")):  # whose attempt is made again
        assert repo.starts("a") == STAGES[2:-1], f"an agent was started twice: {repo.starts('a')}"
    _is_sound(repo)


def outcome(case):
    """In a process of its own, and for a full disk with mounts of its own."""
    private = ["unshare", "--map-root-user", "--mount"] if case.fault == "disk" else []
    argv = [*private, sys.executable, "-m", "proof.sweep", "--one", json.dumps(case)]
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(HERE.parent), "SWEEP_COMMON": json.dumps(TestRepo.common)}
    env["TMPDIR"] = tempfile.gettempdir()
    done = subprocess.run(argv, env=env, capture_output=True, text=True)
    return (
        done.stdout.strip() if done.returncode == 0 else f"FAILED {case}\n  --one '{argv[-1]}'\n{done.stderr[-2500:]}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=FAULTS, metavar="FAULT", help=", ".join(FAULTS))
    parser.add_argument("--only", default="", help="text that the point must hold")
    parser.add_argument("--story", action="append", choices=("", *mornings.STORIES), help="only this; '' is the night")
    parser.add_argument("--every-recovery", action="store_true", help="kill each recovery at each effect in turn")
    parser.add_argument("--one", type=json.loads, help="one case, as a failure prints it")
    options = parser.parse_args()
    with (
        nullcontext(json.loads(os.environ["SWEEP_COMMON"]))
        if "SWEEP_COMMON" in os.environ
        else shared_scanner() as TestRepo.common
    ):
        return print("survived" if endure(Case(*options.one)) else "not reached") if options.one else sweep(options)


def sweep(options):
    every = cases(options.story) if options.story else cases()
    chosen = [case for case in every if case.fault in options.faults and options.only in case.point]
    if options.every_recovery:
        chosen = [case._replace(again=n) for case in chosen if case.again for n in range(1, _RECOVERY_STEPS + 1)]
    print(dict(Counter(case.fault for case in chosen)), flush=True)
    tally, began = Counter(), time.monotonic()
    with ThreadPoolExecutor(3 * os.cpu_count()) as pool:
        for case, said in zip(chosen, pool.map(outcome, chosen), strict=True):
            tally[case.fault, said.split()[0] if said.startswith("FAILED") else said] += 1
            if said.startswith("FAILED"):
                print(said, flush=True)
    for (fault, result), times in sorted(tally.items()):
        print(f"{fault}: {times} {result}")
    print(f"{len(chosen)} cases in {time.monotonic() - began:.0f} s")
    return int(any(result == "FAILED" for _, result in tally))


if __name__ == "__main__":
    sys.exit(main())
