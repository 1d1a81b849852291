"""Pushes checkpoints and the ledger of tickets, scanning them first."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import msgspec

from towpath.checkpoints import ledger
from towpath.core import Ticket, ownership
from towpath.core.jobs import Published
from towpath.forges import visibility
from towpath.forges.visibility_policy import explained
from towpath.git import NETWORK_TIMEOUT, GitFailed, Repo, base, snapshots
from towpath.git.remote_refs import LeaseLost, RemoteRefs
from towpath.git.staging import Staged
from towpath.model import Objection, Request, Settings, UserError, checkpoint_ref, folded, listed, replace, storable
from towpath.model.work import Answer, LedgerEntry
from towpath.scanning import copied_files, lfs, outgoing, own_work

_TRIES = 3  # another clone may push between our look and our push
_QUICK_LOOK = 10.0
_PRIVATE = ("secret", "personal_data")
_rebuilt: dict[str, tuple[object, str]] = {}  # by ticket: every push looks at all of them, and few have changed


class Outgoing(NamedTuple):
    """A checkpoint to push. `added_at` is set for a ticket's, which only the ticket's owner may replace."""

    name: str
    commit: str
    added_at: float | None = None
    withhold: tuple[str, ...] = ()
    allow_large: bool = False
    title: str = ""


def publish(
    repo: Repo, settings: Settings, tickets: Sequence[Ticket] = (), items: Sequence[Outgoing] = ()
) -> Published:
    """With `tickets`, the ledger and all their checkpoints; with `parcels`, just those."""
    if (tickets or items) and (obstacle := visibility.obstacle(repo, settings)):
        said = explained(obstacle, settings)
        return Published(warnings=(said,)) if obstacle.verdict == "public" else Published(detail=said)
    with repo.locked("publish"):  # not handed to git: a push that hangs must not outlive us with the lock
        remote = RemoteRefs(repo, settings.checkpoint_remote)
        for attempt in range(_TRIES):
            push = _Push(repo, settings, remote)
            try:
                push.pack(tickets, items, fresh=attempt > 0)
                push.send()
            except LeaseLost:
                continue
            except GitFailed as error:
                return replace(push.report(), pushed={}, detail=error.cause)
            return push.report()
    return Published(detail="Other clones keep changing the remote's list of tickets.")


def lost_to_others(repo: Repo, settings: Settings, tickets: Iterable[Ticket]) -> list[str]:
    """Asked just before landing. A remote that does not answer has taken nothing that we know of."""
    remote = RemoteRefs(repo, settings.checkpoint_remote)
    if remote.has_changed(ledger.NAME, _QUICK_LOOK):
        with repo.locked("publish"), suppress(GitFailed):
            remote.refresh()
    listing, me = ledger.read(repo, remote.mirrored().get(ledger.NAME)), ledger.me(repo)
    return [ticket.id for ticket in tickets if ownership.rival(listing, ticket.id, ticket.added_at, me)]


class _Push:
    def __init__(self, repo: Repo, settings: Settings, remote: RemoteRefs) -> None:
        self._repo = repo
        self._settings = settings
        self._remote = remote
        self._me = ledger.me(repo)
        self._secrets = copied_files.secrets(repo, settings)
        self._there: dict[str, str] = {}
        self._updates: dict[str, str | None] = {}
        self._pushed: dict[str, str] = {}
        self._lost: dict[str, str] = {}
        self._objections: dict[str, tuple[Objection, ...]] = {}
        self._warnings: list[str] = []
        self._unnamed: set[str] = set()
        self._refused: dict[str, str] = {}

    def report(self) -> Published:
        pushed = {name: self._remote.prefix + ref for name, ref in self._pushed.items() if ref not in self._refused}
        said = next(iter(self._refused.values()), "")
        detail = said and f"It refused {listed(list(self._refused))}, and has all the others. {said}"
        return Published(pushed, self._objections, self._lost, tuple(dict.fromkeys(self._warnings)), detail)

    def pack(self, tickets: Sequence[Ticket], items: Sequence[Outgoing], *, fresh: bool) -> None:
        """The mirror is trusted at first, since the push's leases will show if it is wrong."""
        self._there = self._remote.refresh() if fresh else self._remote.mirrored()
        listing = ledger.read(self._repo, self._there.get(ledger.NAME))
        tickets = [ticket for ticket in tickets if self._may_name(ticket.id, ticket.title, listing)]
        items = [each for each in items if each.added_at is None or self._may_name(each.name, each.title, listing)]
        arrived = self._on_remote_base(tickets, listing)
        entries = (ownership.entry_for(ticket, self._me, is_on_remote=ticket.id in arrived) for ticket in tickets)
        if (changed := ownership.updated(listing, entries, self._me, self._cleaned)) != listing:
            self._updates[ledger.NAME] = ledger.write(self._repo, changed, self._there.get(ledger.NAME))
        for ticket in tickets:
            if owner := ownership.rival(listing, ticket.id, ticket.added_at, self._me):
                self._lost[ticket.id] = owner.host
            elif ticket.id in arrived and f"checkpoints/{ticket.id}" in self._there:
                self._updates[f"checkpoints/{ticket.id}"] = None
        known = self._remote.known(self._settings.remote)
        for item in (*items, *self._outgoing_of([ticket for ticket in tickets if ticket.id not in arrived])):
            is_lost = item.added_at is not None and ownership.rival(listing, item.name, item.added_at, self._me)
            self._add(item, f"rescued/{item.name}/{self._me.clone}" if is_lost else f"checkpoints/{item.name}", known)
        if not self._updates and not fresh and tickets and self._remote.refresh() != self._there:
            raise LeaseLost  # with nothing to push, only a look shows that another clone has taken over

    def send(self) -> None:
        if not self._updates:
            return
        if ledger.NAME in self._there:  # unchanged, it is still the lease on our ownership
            self._updates.setdefault(ledger.NAME, self._there[ledger.NAME])
        self._refused = self._remote.push_each(self._updates, self._there, ledger.NAME)

    def _may_name(self, ticket_id: str, title: str, listing: ownership.Ledger) -> bool:
        """An id that the remote has already is not held back, or its checkpoint could never be deleted."""
        if folded(ticket_id) in listing:
            return True
        if objections := outgoing.inspect_id(self._repo, ticket_id, title, self._secrets):
            self._objections[ticket_id] = tuple(objections)
            self._unnamed.add(ticket_id)
        return not objections

    def _on_remote_base(self, tickets: Sequence[Ticket], listing: ownership.Ledger) -> set[str]:
        """A checkpoint is deleted on the strength of this, so the remote is asked afresh first."""
        settled = {entry.id for entry in listing.values() if entry.closed == "landed"}
        landed = [ticket for ticket in tickets if ticket.closed == "landed"]
        unsettled = [t for t in landed if t.id not in settled or f"checkpoints/{t.id}" in self._there]
        doubtful = {t.id: t.landed.commit for t in unsettled if t.landed}
        remote_base = replace(self._settings, land="push")

        def arrived() -> set[str]:
            git = self._repo.git
            if not doubtful or git.resolve(remote_base.base_ref) is None:
                return set()
            asked = "".join(f"{commit}\n" for commit in doubtful.values()) + f"^{remote_base.base_ref}\n"
            present = git.out(
                "cat-file", "--batch-check=%(objectname) %(objecttype)", stdin="\n".join(doubtful.values()).encode()
            )
            commits = {line.split()[0] for line in present.splitlines() if line.endswith(" commit")}
            absent = set(git.out("rev-list", "--ignore-missing", "--stdin", stdin=asked.encode()).split())
            return {name for name, commit in doubtful.items() if commit in commits - absent}

        if arrived():
            with suppress(base.BaseGone):  # renamed, which is no reason to hold checkpoints back
                base.fetch(self._repo, remote_base)
                return arrived() | {ticket.id for ticket in landed if ticket.id not in doubtful}
        return {ticket.id for ticket in landed if ticket.id not in doubtful}

    def _outgoing_of(self, tickets: list[Ticket]) -> list[Outgoing]:
        git = self._repo.git
        rows = git.out("for-each-ref", "--format=%(refname) %(objectname)", checkpoint_ref("")) if tickets else ""
        local = dict(row.split() for row in rows.splitlines())
        items = []
        for ticket in tickets:
            commit, work = local.get(checkpoint_ref(ticket.id)), ticket.work
            is_unpushed = ticket.landed is not None and ticket.backup.pushed_at < ticket.landed.at
            if commit is None and work and is_unpushed:
                contents = snapshots.Contents(work.head, work.tree, Staged(work.tree, (), ""), ())
                commit = snapshots.commit_for(git, contents, work.base)  # clean-up was quicker than the push
            if commit:
                items.append(
                    Outgoing(ticket.id, commit, ticket.added_at, ticket.findings.withheld, ticket.approvals.size)
                )
        return items

    def _add(self, item: Outgoing, ref: str, known: list[str]) -> None:
        repo, settings = self._repo, self._settings
        commit = item.commit
        if item.added_at is not None and commit != self._there.get(ref):  # else the person asks to save their own
            commit = self._alone(item, known)
        if commit == self._there.get(ref) and not item.withhold:
            return
        if item.withhold:  # what was pushed before may hold the file, and must not count as safe
            known = [each for each in known if each != self._there.get(ref)]
        commit, objections = outgoing.fit_to_leave(
            repo, settings, commit, known, withhold=item.withhold, allow_large=item.allow_large
        )
        if commit != self._there.get(ref):
            self._updates[ref], self._pushed[item.name] = commit, ref
            upload_large_files(repo, self._remote.remote, commit)
        if told := [each for each in objections if item.added_at is None or each.kind in _PRIVATE]:
            self._objections[item.name] = (*self._objections.get(item.name, ()), *told)

    def _alone(self, item: Outgoing, known: list[str]) -> str:
        git, settings = self._repo.git, self._settings
        key = item.commit, git.resolve(f"refs/remotes/{settings.remote}/{settings.base}")
        if (earlier := _rebuilt.get(item.name)) and earlier[0] == key:
            return earlier[1]
        start = snapshots.trailers_of(git, item.commit).get("Base")
        alone = own_work.alone(git, settings, item.name, item.commit, start, known)
        _rebuilt[item.name] = key, alone.commit
        if alone.partial:
            self._warnings.append(
                f"The backup of {item.name} lacks its edits to {listed([*map(storable, alone.partial)])}, since they "
                f"build on commits that you have not pushed. They are kept on this disk. Push {settings.base} to have "
                "them backed up too."
            )
        return alone.commit

    def _cleaned(self, entry: LedgerEntry) -> LedgerEntry:
        request = entry.request
        if request is None:
            return entry
        request = replace(request, after=tuple(name for name in request.after if name not in self._unnamed))
        entry = replace(entry, request=request)
        text = "\n".join(_strings(msgspec.to_builtins((request, entry.answers, entry.vendors, entry.owner.host))))
        if not (objections := outgoing.inspect_text(self._repo, "the ticket's text", text, self._secrets)):
            return entry
        self._objections[entry.id] = tuple(objections)
        held_back = "The ticket's text was held back by the scanner. Ask its author."
        answers = (Answer("What does the ticket say?", held_back),)
        request = Request(entry.id, entry.id, held_back, after=request.after, priority=request.priority)
        host, *vendors = (outgoing.redact(name, self._secrets) for name in (entry.owner.host, *entry.vendors))
        owner = replace(entry.owner, host=host)
        return replace(entry, owner=owner, request=request, answers=answers, vendors=tuple(vendors))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def upload_large_files(repo: Repo, remote: str, commit: str) -> None:
    """Checkpoints skip the pre-push hook, which is where Git LFS would upload what its pointers stand for."""
    if lfs.is_in_use(repo):
        try:
            repo.git.run("lfs", "push", remote, commit, timeout=NETWORK_TIMEOUT)
        except UserError as error:
            raise GitFailed(["lfs"], error.cause) from None
