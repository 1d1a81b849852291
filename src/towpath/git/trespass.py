"""Whether an attempt moved a branch that is not its own.

A person may commit to the base while agents work, so a move alone proves nothing. But git signs each line of a
reflog with the committer's address, and within this repository every attempt has an address of its own.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from towpath.git import worktrees
from towpath.git.repo import Repo
from towpath.model.settings import Settings
from towpath.system.files import names_in, read_end

_TICKETS = "refs/heads/towpath"
_LOG_END = 200_000


def address_of(repo: Repo, key: str) -> str:
    return f"{key}.{repo.identity}@attempt.towpath.invalid"


def moves(repo: Repo, settings: Settings, key: str, own_branch: str, since: float) -> tuple[str, ...]:
    """Each as the end of a sentence, with what a person needs to undo it."""
    if (repo.common_dir / "reftable").is_dir():
        return tuple(_in_reftable(repo, settings, key, own_branch))
    logs = repo.common_dir / "logs"
    others = [f"{_TICKETS}/{name}" for name in names_in(logs / _TICKETS) if not _is_backup(repo, name, own_branch)]
    refs = dict.fromkeys((f"refs/heads/{settings.base}", settings.base_ref, *others))
    found = (_move(repo, ref, key, since) for ref in refs if ref != own_branch)
    return (*filter(None, found), *_deleted(repo, own_branch, since))


def _is_backup(repo: Repo, name: str, own_branch: str) -> bool:
    """As `towpath/ID-backup` is, unless a ticket of that name has begun."""
    return bool(own_branch) and f"{_TICKETS}/{name}".startswith(own_branch) and not repo.ticket_worktree(name).exists()


def _is_newer(path: str, since: float) -> bool:
    try:
        return os.stat(path).st_mtime >= since
    except OSError:
        return False


def _move(repo: Repo, ref: str, key: str, since: float) -> str:
    loose, log = f"{repo.common_dir}/{ref}", f"{repo.common_dir}/logs/{ref}"
    is_rewritten = _is_newer(loose, since)
    if not (is_rewritten or _is_newer(log, since)) or os.path.isdir(log):  # a person's towpath/x/y is no ticket's
        return ""
    value = read_end(Path(loose), 100).strip()  # first, as git writes the log before the ref
    lines = [line.partition("\t") for line in read_end(Path(log), _LOG_END).splitlines()]
    entries = [(head.split(), message) for head, _, message in lines if len(head.split()) > 4]
    own = [words for words, message in entries if words[-3] == f"<{address_of(repo, key)}>" and _counts(ref, message)]
    if own and own[0][0] != own[-1][1]:
        return _told(ref, own[0][0], own[-1][1])
    if is_rewritten and value and entries and all(value not in words[:2] for words, _ in entries):
        return _told(ref, entries[-1][0][1], value)  # the file was written without git
    return ""


def _counts(ref: str, message: str) -> bool:
    """A fetch moves a remote's branch here, and nothing there."""
    return ref.startswith("refs/heads/") or not message.startswith(("fetch", "pull"))


def _told(ref: str, old: str, new: str) -> str:
    return f"moved {ref.split('/', 2)[2]} from {old[:12]} to {new[:12]}"


def _deleted(repo: Repo, own_branch: str, since: float) -> Iterator[str]:
    """A deleted branch takes its reflog along. Towpath never deletes one that a worktree has checked out."""
    marks = (f"{repo.common_dir}/{name}" for name in (_TICKETS, "refs/heads", "packed-refs"))
    if not any(_is_newer(path, since) for path in marks):
        return
    for name in names_in(repo.home / "tickets"):
        ref = f"{_TICKETS}/{name}"
        if name[0] == "." or ref == own_branch or os.path.exists(f"{repo.common_dir}/{ref}"):
            continue
        folder = repo.ticket_worktree(name)
        git_dir = worktrees.git_dir_of(folder) if repo.git.resolve(ref) is None else None
        if git_dir and read_end(git_dir / "HEAD", 200).strip() == f"ref: {ref}":
            yield f"ran while towpath/{name} was deleted"


def _in_reftable(repo: Repo, settings: Settings, key: str, own_branch: str) -> Iterator[str]:
    patterns = (f"refs/heads/{settings.base}", settings.base_ref, _TICKETS)
    for ref in repo.git.out("for-each-ref", "--format=%(refname)", *patterns).split():
        if ref == own_branch or _is_backup(repo, ref.removeprefix(f"{_TICKETS}/"), own_branch):
            continue
        rows = repo.git.out("log", "-g", "-200", "--no-show-signature", "--format=%H %ge %gs", ref, "--").splitlines()
        entries = [(*row.split(" ", 2), "")[:3] for row in rows]
        own = [n for n, (_, by, message) in enumerate(entries) if by == address_of(repo, key) and _counts(ref, message)]
        if own:
            yield _told(ref, entries[own[-1] + 1][0] if own[-1] + 1 < len(entries) else "nothing", entries[own[0]][0])
