"""Everything in a repository that keeps commits alive: refs, stashes, detached heads and unfinished operations."""

from collections.abc import Iterator, Sequence

from towpath.git import decode, root_refs
from towpath.model import one_line, replace
from towpath.unsaved.records import Place, Root
from towpath.unsaved.remotes import Remote
from towpath.unsaved.repository import Repository, rows

_KINDS = {"refs/heads/": "branch", "refs/tags/": "tag", "refs/towpath/checkpoints/": "checkpoint"}
# Towpath's other refs are recovery copies, or can be built again. `git maintenance` fills refs/prefetch.
_NOT_WORK = ("refs/towpath/", "refs/prefetch/")
PER_WORKTREE = ("refs/worktree/", "refs/bisect/", "refs/rewritten/")
_HELD_BY_OPERATIONS = {
    "MERGE_HEAD": "merge",
    "MERGE_AUTOSTASH": "autostash",
    **{f"rebase-{how}/autostash": "autostash" for how in ("merge", "apply")},
    **{f"rebase-{how}/orig-head": "rebase" for how in ("merge", "apply")},
}


def of_refs(repository: Repository, remotes: Sequence[Remote]) -> Iterator[Root]:
    caches = {ref: (remote, there) for remote in remotes for ref, there in remote.caches.items()}
    for ref, target in repository.refs.items():
        prefix = next((prefix for prefix in _KINDS if ref.startswith(prefix)), "")
        if target.startswith("refs/") or ref == "refs/stash" or ref.startswith(PER_WORKTREE):
            continue
        if prefix:
            yield Root(_KINDS[prefix], ref.removeprefix(prefix), target, ref)
        elif ref.startswith(_NOT_WORK):
            continue
        elif ref not in caches:
            yield Root("ref", ref, target, ref, about="no such remote" if ref.startswith("refs/remotes/") else "")
        else:
            remote, there = caches[ref]
            is_stale = not remote.discounted and remote.holds.get(there) != target
            if is_stale and not there.startswith(_NOT_WORK) and _was_pushed(repository, ref):
                yield Root("ref", ref, target, ref, about=f"pushed from here, but since changed on {remote.name}")


def _was_pushed(repository: Repository, ref: str) -> bool:
    """Then the cache may be the last ref to our own work. Other people's abandoned branches are not ours to save."""
    return repository.git.run("reflog", "-1", "--format=%gs", ref, "--", check=False).stdout == b"update by push\n"


def of_stash(repository: Repository) -> Iterator[Root]:
    """The list is a reflog, and can be emptied while the ref still holds the newest entry."""
    if not (newest := repository.refs.get("refs/stash")):
        return
    log = repository.git.run("reflog", "--no-show-signature", "--format=%H %gs", "refs/stash", "--", check=False)
    entries = [row.partition(" ") for row in rows(log.stdout.decode(errors="replace"))]
    for number, (commit, _, subject) in enumerate(entries):
        yield Root("stash", f"stash@{{{number}}}", commit, about=one_line(subject, 80))
    if newest not in (commit for commit, _, _ in entries):
        yield Root("stash", "refs/stash", newest, about="`git stash list` does not show it")


def detached_name(place: Place) -> str:
    return f"HEAD of {place.path}"


def of_place(repository: Repository, place: Place) -> Iterator[Root]:
    """What would go with this worktree's entry."""
    if place.head and not place.branch:
        yield Root("detached", detached_name(place), place.head)
    marks = root_refs.marks(place.git_dir)
    for name, kind in _HELD_BY_OPERATIONS.items():
        if name.split("/")[0] in marks:
            for commit in root_refs.read(place.git_dir, name).split():
                yield Root(kind, f"{name} of {place.path}", commit)
    refs = {}
    if place.is_main:
        refs = {ref: target for ref, target in repository.refs.items() if ref.startswith(PER_WORKTREE)}
    elif "refs" in marks or "reftable" in marks:
        git = repository.git.using(GIT_DIR=place.git_dir)
        done = git.run("for-each-ref", "--format=%(refname) %(objectname)", *PER_WORKTREE, check=False)
        refs = dict(row.split(" ") for row in rows(decode(done.stdout)))
        if done.returncode or any(space in decode(done.stderr) for space in PER_WORKTREE):
            refs["a ref"] = "0" * 40  # which is then reported as damaged
    for ref, target in refs.items():
        yield Root("ref", f"{ref} of {place.path}", target)


def peeled(repository: Repository, roots: Sequence[Root]) -> tuple[list[Root], list[Root]]:
    """Those that can be read, with their commits filled in, and those that cannot."""
    found = repository.resolve_all(f"{root.target}^{{{to}}}" for root in roots for to in ("", "commit"))
    sound = [root for root in roots if f"{root.target}^{{}}" in found]
    broken = [root for root in roots if f"{root.target}^{{}}" not in found]
    return [replace(root, commit=found.get(f"{root.target}^{{commit}}", "")) for root in sound], broken
