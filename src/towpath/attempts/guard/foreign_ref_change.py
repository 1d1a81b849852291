"""Whether an attempt moved a branch that is not its own.

A person may commit to the base while agents work, so a move alone proves nothing. But git signs each line of a
reflog with the committer's address, and within this repository every attempt has an address of its own.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from towpath.attempts.guard import shared_refs
from towpath.git import Repo, root_refs, worktrees
from towpath.model import Settings
from towpath.system.files import names_in, read_end, stat_of

_TICKETS = "refs/heads/towpath"
_DOMAIN = "@attempt.towpath.invalid"


def address_of(repo: Repo, key: str) -> str:
    return f"{key}.{repo.identity}{_DOMAIN}"


def is_an_attempts(address: str) -> bool:
    return address.endswith(_DOMAIN)


def moves(repo: Repo, settings: Settings, key: str, own_branch: str, since: float) -> tuple[str, ...]:
    """Each as the end of a sentence, with what a person needs to undo it."""
    is_reftable = (repo.common_dir / "reftable").is_dir()
    if is_reftable:
        names = repo.git.out("for-each-ref", "--format=%(refname:lstrip=3)", _TICKETS).split()
    else:
        names = names_in(repo.common_dir / "logs" / _TICKETS)
    others = [f"{_TICKETS}/{name}" for name in names if not _is_backup(repo, name, own_branch)]
    refs = dict.fromkeys((f"refs/heads/{settings.base}", settings.base_ref, "HEAD", *others))
    found = (_move(repo, ref, key, since, is_reftable=is_reftable) for ref in refs if ref != own_branch)
    return (*filter(None, found), *_deleted(repo, own_branch, since))


def _is_backup(repo: Repo, name: str, own_branch: str) -> bool:
    """As `towpath/ID-backup` is, unless a ticket of that name has begun."""
    return (
        bool(own_branch) and f"{_TICKETS}/{name}".startswith(own_branch) and not repo.checkouts.of_ticket(name).exists()
    )


def _is_newer(path: str, since: float) -> bool:
    found = stat_of(path, follow=True)
    return found is not None and found.st_mtime >= since


def _move(repo: Repo, ref: str, key: str, since: float, *, is_reftable: bool) -> str:
    loose, log = f"{repo.common_dir}/{ref}", f"{repo.common_dir}/logs/{ref}"
    is_rewritten = ref != "HEAD" and _is_newer(loose, since)
    if not (is_reftable or is_rewritten or _is_newer(log, since)) or os.path.isdir(log):  # towpath/x/y is no ticket's
        return ""
    value = read_end(Path(loose), 100).strip() if is_rewritten else ""  # first, as git writes the log before the ref
    logged = shared_refs.moves(repo, ref)
    own = [move for move in logged if move.by == address_of(repo, key) and _counts(ref, move.message)]
    if ref == "HEAD":
        switches = [move.message.partition("moving ")[2] for move in own if move.message.startswith("checkout")]
        return f"switched your own checkout {switches[0]}" if switches else ""
    if own and own[0].old != own[-1].new:
        return _told(ref, own[0].old, own[-1].new)
    if value and logged and all(value not in move[:2] for move in logged):
        return _told(ref, logged[-1].new, value)  # the file was written without git
    return ""


def _counts(ref: str, message: str) -> bool:
    """A fetch moves a remote's branch here, and nothing there."""
    return ref.startswith("refs/heads/") or not message.startswith(("fetch", "pull"))


def _told(ref: str, old: str, new: str) -> str:
    return f"moved {ref.split('/', 2)[2]} from {old[:12]} to {new[:12]}"


def _deleted(repo: Repo, own_branch: str, since: float) -> Iterator[str]:
    """A deleted branch takes its reflog along. Towpath never deletes one that a worktree has checked out."""
    marks = (f"{repo.common_dir}/{name}" for name in (_TICKETS, "refs/heads", "packed-refs", "reftable"))
    if not any(_is_newer(path, since) for path in marks):
        return
    for name in repo.checkouts.tickets():
        ref = f"{_TICKETS}/{name}"
        if ref == own_branch or os.path.exists(f"{repo.common_dir}/{ref}"):
            continue
        folder = repo.checkouts.of_ticket(name)
        git_dir = worktrees.git_dir_of(folder) if repo.git.resolve(ref) is None else None
        if git_dir and root_refs.read(git_dir, "HEAD") == f"ref: {ref}":
            yield f"ran while towpath/{name} was deleted"
