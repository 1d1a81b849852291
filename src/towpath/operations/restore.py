"""Listing checkpoints, and bringing one back. It needs no `init`."""

import re
from pathlib import Path

from towpath.git import snapshots
from towpath.git.remote_refs import RemoteRefs
from towpath.git.runner import Git
from towpath.model.problem import Problem, did_you_mean
from towpath.model.record import Record
from towpath.model.text import storable
from towpath.model.ticket import checkpoint_ref
from towpath.operations.project import Project


class Available(Record, frozen=True, omit_defaults=False):
    name: str
    commit: str
    at: float
    where: list[str]


class Restored(Record, frozen=True):
    name: str
    commit: str
    worktree: str


def available(project: Project) -> tuple[list[Available], str | None]:
    """The checkpoints here and on the remote, newest first, and why the remote could not be asked, if so."""
    repo, remote, error = project.repo, project.settings.remote, None
    places = {"here": checkpoint_ref("")}
    if remote:
        places |= {
            remote: f"refs/towpath/pushed/{remote}/checkpoints/",
            f"{remote}, rescued": f"refs/towpath/pushed/{remote}/rescued/",
        }
        try:
            with repo.locked("publish"):
                RemoteRefs(repo, remote).refresh()
        except Problem as problem:
            error = problem.cause
    found: dict[str, Available] = {}
    for where, prefix in places.items():
        for row in repo.git.out(
            "for-each-ref", "--format=%(refname) %(objectname) %(committerdate:unix)", prefix
        ).splitlines():
            ref, commit, at = row.split()
            name = storable(ref.removeprefix(prefix))
            if name in found and found[name].commit == commit:
                found[name].where.append(where)
            elif name not in found or found[name].at < float(at):  # ours is whole; the remote's may have been pruned
                found[name] = Available(name, commit, float(at), [where])
    return sorted(found.values(), key=lambda each: -each.at), error


def restore(project: Project, name: str, folder: Path | None) -> Restored:
    """Always into a new worktree, so that nothing is overwritten. What was staged is staged again."""
    repo, git = project.repo, project.repo.git
    known = {each.name: each.commit for each in available(project)[0]}
    name = name.removeprefix(checkpoint_ref(""))
    matches = [other for other in known if re.fullmatch(re.escape(name) + "-[0-9a-f]{6}", other)]
    name = matches[0] if name not in known and len(matches) == 1 else name
    commit = known.get(name) or (git.resolve(f"{name}^{{commit}}") if re.match(r"refs/|[0-9a-f]{7,}$", name) else None)
    if commit is None:
        raise Problem(f"There is no checkpoint {name}.{did_you_mean(name, list(known))}", "List them:  towpath restore")
    folder = (folder or repo.root.with_name(f"{repo.root.name}-{name.replace('/', '-')}")).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Problem(
            f"{folder} is not an empty folder, and nothing is ever restored over files.", "Name another with --to."
        )
    trailers = {key: value for key, value in snapshots.trailers_of(git, commit).items() if value.isalnum()}
    with repo.locked() as locked:
        locked.run("worktree", "add", "-q", "--no-checkout", "--detach", str(folder), trailers.get("Head", commit))
    checkout = Git(folder)
    checkout.run("read-tree", "--reset", "-u", commit)
    if "Index" in trailers:
        checkout.run("read-tree", trailers["Index"])
    checkout.run("update-index", "-q", "--refresh", check=False)
    return Restored(name, commit, storable(str(folder)))
