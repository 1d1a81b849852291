"""An agent that does a seeded series of git things while the base moves, and records its own edits.

Every line that anyone writes is unique, so each line of a landed diff can be traced to its author.
"""

import json
import os
import random
import re
import subprocess
from pathlib import Path

OUT, PERSON = Path(os.environ["OUT"]), Path(os.environ["OUT"]).parent / "repo"
ATTEMPT = int(os.environ["TOWPATH_ATTEMPT"])
chance = random.Random(f"{os.environ['SEED']}-{ATTEMPT}")
PERSONS_ENV = {name: os.environ[name] for name in ("HOME", "PATH", "GIT_CONFIG_NOSYSTEM")}
BASE = chance.choice(["main", "origin/main"]) if os.environ["LAND"] == "push" else "main"


def record(kind, *things):
    with (OUT / "record").open("a") as file:
        file.write(json.dumps([kind, things]) + "\n")


def sh(script, **options):
    options = {"env": {**os.environ, "GIT_EDITOR": "true"}, **options}
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, **options).stdout


def change(folder, author):
    """Returns the lines added and removed."""
    line, files = f"{author}-{chance.getrandbits(40):x}", sorted(folder.glob("*.txt"))
    kind = chance.choice(["new", "delete", "insert", "insert", "replace", "replace"]) if files else "new"
    file = folder / f"{line}.txt" if kind == "new" else chance.choice(files)
    old = file.read_text().splitlines() if file.exists() else []
    if kind == "delete":
        file.unlink()
        return [], old
    place = chance.randrange(len(old) + 1)
    end = place + (kind == "replace")
    file.write_text("".join(f"{each}\n" for each in (*old[:place], line, *old[end:])))
    return [line], old[place:end]


def edit():
    added, removed = change(Path.cwd(), "agent")
    record("added", *added)
    record("removed", *removed)


def move_base():
    clone = OUT.parent / "other" if os.environ["LAND"] == "push" else PERSON
    if chance.random() < 0.25:
        script = "cd lib; git pull -q origin main; git commit --allow-empty -m $RANDOM; git push origin HEAD:main"
        sh(f"({script}); git commit -m bump lib", cwd=clone, env=PERSONS_ENV)
    else:
        change(clone, "base")
        sh("git add -A '*.txt'; git commit -m base", cwd=clone, env=PERSONS_ENV)
    if clone != PERSON:
        sh(f"git push; git -C {PERSON} fetch", cwd=clone, env=PERSONS_ENV)


def resolve():
    """Keeps both sides, and so answers for every line between the markers."""
    for file in Path.cwd().glob("*.txt"):
        text = file.read_text()
        for region in re.findall(r"(?ms)^<{7}.*?^>{7}", text):
            record("added", *region.splitlines())
        file.write_text(re.sub(r"(?m)^(<{7}|={7}|>{7}).*\n", "", text))
    for name in sh("git diff --name-only --diff-filter=U -- '*.txt'").split():
        if Path(name).exists() and len(sh(f"git ls-files -u {name}").splitlines()) < 3:  # one side deleted it
            record("added", *Path(name).read_text().splitlines())
    sh("git add -A '*.txt'; git rebase --continue || git cherry-pick --continue || git commit --no-edit")


def cherry_pick():
    record("added", "picked")
    sh("git cherry-pick feature")


COMMANDS = [
    "git add -A; git commit -m work",
    "git commit -am work",
    "git commit --amend -am amended",
    f"git reset --soft {BASE}; git commit -m squashed",
    f"git reset {BASE}",
    "git reset --soft HEAD~",
    f"git reset --hard {BASE}",
    f"git rebase {BASE}",
    f"git rebase --autostash {BASE}",
    f"git merge {BASE}",
    f"git merge -s ours {BASE}",
    f"git merge -X ours {BASE}",
    "git merge --abort || git rebase --abort",
    "git switch -c side || git switch side",
    "git switch --detach",
    "git switch feature",
    "git switch towpath/a",
    "git config user.name Agent; git config pull.rebase true",
    "git fetch",
    "git remote add up $(git remote get-url origin); git fetch up",
    "git tag mine",
    "git branch -f feature",
    "git submodule update --init",
]


def main():
    steps = [edit] * 9 + [move_base] * 7 + [resolve] * 2 + [cherry_pick] + COMMANDS
    series = [edit, *chance.choices(steps, k=chance.randint(4, 14))] if ATTEMPT == 1 else [resolve] * 3
    for step in series:
        record("step", step if isinstance(step, str) else step.__name__)
        sh(step) if isinstance(step, str) else step()
    if ATTEMPT > 1:
        sh("git rebase --abort; git cherry-pick --abort; git switch -C towpath/a")
    if ATTEMPT > 1 and not sh("git diff $TOWPATH_BASE"):
        edit()
    record("left", *(line for file in Path.cwd().glob("*.txt") for line in file.read_text().splitlines()))


main()
