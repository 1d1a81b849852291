"""Finds the logs, attic folders and archive refs that are past their retention, and deletes them.

An only copy is a file's content that is nowhere else. It goes only when a person asks for that.
"""

import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from towpath.attempts.folder import AttemptFolder
from towpath.core import State, Ticket
from towpath.core.jobs import Cleaned
from towpath.core.retention import Retention
from towpath.engine.context import Context
from towpath.git import Repo, commits, worktrees
from towpath.model import Record, Settings, count
from towpath.system.files import disk_use, names_in, read_record, stat_of, write_atomically
from towpath.unsaved import archive, attic

Kind = Literal["logs", "attic", "archive"]
NOUNS: dict[str, str] = {"logs": "log", "attic": "attic folder", "archive": "archive ref"}
_MOST_HISTORY = 2000  # the commits that are listed at once, to spare a question about each


class Expired(NamedTuple):
    kind: Kind
    name: str  # a folder's path, or a ref
    is_only_copy: bool
    commit: str = ""


class _Owned(Record, frozen=True):
    ticket: str


def _time_of(*paths: Path) -> float:
    return next((found.st_mtime for found in map(stat_of, paths) if found), time.time())


def find(repo: Repo, settings: Settings, state: State, known: frozenset[str] = frozenset()) -> Iterator[Expired]:
    """`known` are the names of only copies, which need not be read again."""
    is_over, longest = Retention(state, settings, time.time()).is_over, settings.retention
    tickets: dict[str, Ticket] = {}
    for ticket in (*state.closed.values(), *state.tickets.values()):  # where two have one name, the open one counts
        tickets[ticket.id] = tickets[archive.name_for(ticket.id)] = ticket

    for key in (key for key in names_in(repo.state_dir / "attempts") if key not in state.jobs):
        folder = AttemptFolder(repo.state_dir, key)
        owner = read_record(folder.path / "spec.json", _Owned) or _Owned("")
        if is_over(tickets.get(owner.ticket), _time_of(folder.log, folder.path), longest.logs) and not folder.is_live():
            yield Expired("logs", str(folder.path), is_only_copy=False)

    folders = attic.folders(repo)
    for place, (name, path) in enumerate(folders):
        if is_over(tickets.get(name), _time_of(path), longest.attic):
            newer = [other for _, other in folders[place + 1 :]]
            yield Expired("attic", str(path), str(path) in known or not attic.is_all_elsewhere(repo, path, newer))

    base = repo.git.resolve(settings.base_ref)
    on_base = cache(lambda: set(repo.git.out("rev-list", f"--max-count={_MOST_HISTORY}", base or "", "--").split()))
    for name, ref, commit in archive.listing(repo.git):
        ticket_now, made_at = tickets.get(name), _time_of(repo.common_dir / ref, repo.common_dir / "packed-refs")
        if is_over(ticket_now, 0 if ticket_now else made_at, longest.archive):
            landed = ticket_now.landing.commit if ticket_now and ticket_now.landing else ""
            landed = landed if base and landed and (landed in on_base() or repo.git.is_ancestor(landed, base)) else ""
            is_safe = base and ref not in known and archive.is_all_on_base(repo.git, commit, base, landed)
            yield Expired("archive", ref, not is_safe, commit)


def delete(repo: Repo, items: list[Expired]) -> None:
    for item in items:
        if item.kind != "archive":
            worktrees.delete_folder(Path(item.name))
    commits.archive_all(repo.git, "", [], {item.name: item.commit for item in items if item.kind == "archive"})


def bytes_of(repo: Repo, items: list[Expired]) -> int:
    """Git frees the space of deleted refs when it next collects its garbage."""
    tips = "".join(f"{item.commit}\n" for item in items if item.commit).encode()
    asked = ("rev-list", "--disk-usage", "--objects", "--stdin", "--not", "--branches", "--remotes")
    in_git = int(repo.git.run(*asked, stdin=tips, check=False).stdout or 0) if tips else 0
    return in_git + sum(disk_use(Path(item.name)) for item in items if not item.commit)


def perform(context: Context) -> Cleaned:
    repo, record = context.repo, context.repo.state_dir / "only-copies"
    found = list(find(repo, context.settings, context.state, read_record(record, frozenset[str]) or frozenset()))
    delete(repo, spare := [item for item in found if not item.is_only_copy])
    if found:
        write_atomically(record, msgspec.json.encode([item.name for item in found if item.is_only_copy]))
    numbers = {noun: sum(item.kind == kind for item in spare) for kind, noun in NOUNS.items()}
    said = ", ".join(count(number, noun) for noun, number in numbers.items() if number)
    return Cleaned(bool(spare), said and f"Deleted what was past its retention: {said}.")
