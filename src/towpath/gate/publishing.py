"""Pushes checkpoints and the ledger of tickets, through the gate."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from towpath.gate import ledger, outgoing
from towpath.git import base, snapshots
from towpath.git.remote_refs import LeaseLost, RemoteRefs
from towpath.git.repo import Repo
from towpath.git.runner import NETWORK_TIMEOUT, GitFailed
from towpath.git.staging import Staged
from towpath.model.job import Published
from towpath.model.ledger import Listed
from towpath.model.objection import Objection
from towpath.model.problem import Problem
from towpath.model.record import replace
from towpath.model.settings import Settings
from towpath.model.text import listed
from towpath.model.ticket import Answer, Ticket, checkpoint_ref
from towpath.rules import ownership

_TRIES = 3  # another clone may push between our look and our push
_QUICK_LOOK = 10.0
_PRIVATE = ("secret", "personal_data")


class Parcel(NamedTuple):
    """A checkpoint to push. `added_at` is set for a ticket's, which only the ticket's owner may replace."""

    name: str
    commit: str
    added_at: float | None = None
    withhold: tuple[str, ...] = ()
    allow_large: bool = False


def publish(
    repo: Repo, settings: Settings, tickets: Sequence[Ticket] = (), parcels: Sequence[Parcel] = ()
) -> Published:
    """With `tickets`, the ledger and all their checkpoints; with `parcels`, just those."""
    with repo.locked("publish"):  # not handed to git: a push that hangs must not outlive us with the lock
        remote = RemoteRefs(repo, settings.remote)
        for attempt in range(_TRIES):
            shipment = _Shipment(repo, settings, remote)
            try:
                shipment.pack(tickets, parcels, fresh=attempt > 0)
                shipment.send()
            except LeaseLost:
                continue
            except GitFailed as error:
                return replace(shipment.report(), pushed={}, detail=error.cause)
            return shipment.report()
    return Published(detail="Other clones keep changing the remote's list of tickets.")


def lost_to_others(repo: Repo, settings: Settings, tickets: Iterable[Ticket]) -> list[str]:
    """Asked just before landing. A remote that does not answer has taken nothing that we know of."""
    remote = RemoteRefs(repo, settings.remote)
    if remote.has_changed(ledger.NAME, _QUICK_LOOK):
        with repo.locked("publish"), suppress(GitFailed):
            remote.refresh()
    listing, me = ledger.read(repo, remote.mirrored().get(ledger.NAME)), ledger.me(repo)
    return [ticket.id for ticket in tickets if ownership.rival(listing, ticket.id, ticket.added_at, me)]


class _Shipment:
    def __init__(self, repo: Repo, settings: Settings, remote: RemoteRefs) -> None:
        self._repo = repo
        self._settings = settings
        self._remote = remote
        self._me = ledger.me(repo)
        self._there: dict[str, str] = {}
        self._updates: dict[str, str | None] = {}
        self._pushed: dict[str, str] = {}
        self._lost: dict[str, str] = {}
        self._objections: dict[str, tuple[Objection, ...]] = {}
        self._warnings: list[str] = []

    def report(self) -> Published:
        pushed = {name: self._remote.prefix + ref for name, ref in self._pushed.items()}
        return Published(pushed, self._objections, self._lost, tuple(dict.fromkeys(self._warnings)))

    def pack(self, tickets: Sequence[Ticket], parcels: Sequence[Parcel], *, fresh: bool) -> None:
        """The mirror is trusted at first, since the push's leases will show if it is wrong."""
        self._there = self._remote.refresh() if fresh else self._remote.mirrored()
        listing = ledger.read(self._repo, self._there.get(ledger.NAME))
        arrived = self._on_remote_base(tickets, listing)
        entries = (ownership.entry_for(ticket, self._me, is_on_remote=ticket.id in arrived) for ticket in tickets)
        if (changed := ownership.updated(listing, entries, self._me, self._cleaned)) != listing:
            self._updates[ledger.NAME] = ledger.write(self._repo, changed, self._there.get(ledger.NAME))
        for ticket in tickets:
            if owner := ownership.rival(listing, ticket.id, ticket.added_at, self._me):
                self._lost[ticket.id] = owner.host
            elif ticket.id in arrived and f"checkpoints/{ticket.id}" in self._there:
                self._updates[f"checkpoints/{ticket.id}"] = None
        known = self._remote.known()
        for parcel in (*parcels, *self._parcels_of([ticket for ticket in tickets if ticket.id not in arrived])):
            is_lost = parcel.added_at is not None and ownership.rival(listing, parcel.name, parcel.added_at, self._me)
            self._add(
                parcel, f"rescued/{parcel.name}/{self._me.clone}" if is_lost else f"checkpoints/{parcel.name}", known
            )
        if not self._updates and not fresh and tickets and self._remote.refresh() != self._there:
            raise LeaseLost  # with nothing to push, only a look shows that another clone has taken over

    def send(self) -> None:
        if not self._updates:
            return
        if ledger.NAME in self._there:  # unchanged, it is still the lease on our ownership
            self._updates.setdefault(ledger.NAME, self._there[ledger.NAME])
        self._remote.push(self._updates, self._there)

    def _on_remote_base(self, tickets: Sequence[Ticket], listing: ownership.Ledger) -> set[str]:
        """A checkpoint is deleted on the strength of this, so the remote is asked afresh first."""
        settled = {entry.id for entry in listing.values() if entry.closed == "landed"}
        landed = [ticket for ticket in tickets if ticket.closed == "landed"]
        doubtful = {t.id: t.landed_as for t in landed if t.id not in settled or f"checkpoints/{t.id}" in self._there}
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
            base.fetch(self._repo, remote_base)
        return arrived() | {ticket.id for ticket in landed if ticket.id not in doubtful}

    def _parcels_of(self, tickets: list[Ticket]) -> list[Parcel]:
        git = self._repo.git
        rows = git.out("for-each-ref", "--format=%(refname) %(objectname)", checkpoint_ref("")) if tickets else ""
        local = dict(row.split() for row in rows.splitlines())
        parcels = []
        for ticket in tickets:
            commit, work = local.get(checkpoint_ref(ticket.id)), ticket.work
            if commit is None and ticket.closed == "landed" and work and ticket.pushed_at < (ticket.closed_at or 0):
                contents = snapshots.Contents(work.head, work.tree, Staged(work.tree, (), ""), ())
                commit = snapshots.commit_for(git, contents, work.base)  # clean-up was quicker than the push
            if commit:
                parcels.append(Parcel(ticket.id, commit, ticket.added_at, ticket.withheld, "size" in ticket.waivers))
        return parcels

    def _add(self, parcel: Parcel, ref: str, known: list[str]) -> None:
        repo, settings = self._repo, self._settings
        if parcel.commit == self._there.get(ref) and not parcel.withhold:
            return
        if parcel.withhold:  # what was pushed before may hold the file, and must not count as safe
            known = [commit for commit in known if commit != self._there.get(ref)]
        commit, objections = outgoing.fit_to_leave(
            repo, settings, parcel.commit, known, withhold=parcel.withhold, allow_large=parcel.allow_large
        )
        if commit != self._there.get(ref):
            self._updates[ref], self._pushed[parcel.name] = commit, ref
            upload_large_files(repo, self._remote.remote, commit)
        if parcel.added_at is None:
            self._objections |= {parcel.name: tuple(objections)} if objections else {}
        elif private := [objection for objection in objections if objection.kind in _PRIVATE]:
            self._blame(parcel, private, known)

    def _blame(self, parcel: Parcel, objections: list[Objection], known: list[str]) -> None:
        """What the person's own unpushed commits hold is not the ticket's doing."""
        start = snapshots.trailers_of(self._repo.git, parcel.commit).get("Base")
        inherited = outgoing.inspect_history(self._repo, self._settings, start, known) if start else []
        theirs = {objection.fingerprint for objection in inherited}
        if own := tuple(objection for objection in objections if objection.fingerprint not in theirs):
            self._objections[parcel.name] = (*self._objections.get(parcel.name, ()), *own)
        if inherited:
            places = listed([str(objection) for objection in inherited])
            self._warnings.append(f"Your own unpushed commits hold {places}. Checkpoints are pushed without that.")

    def _cleaned(self, entry: Listed) -> Listed:
        request = entry.request
        if request is None:
            return entry
        text = "\n".join(
            (request.title, request.body, *(f"{a.question}\n{a.text}" for a in entry.answers), *request.writes)
        )
        if not (objections := outgoing.inspect_text(self._repo, "the ticket's text", text)):
            return entry
        self._objections[entry.id] = tuple(objections)
        held_back = "The ticket's text was held back by the scanner. Ask its author."
        answers = (Answer("What does the ticket say?", held_back),)
        return replace(entry, request=replace(request, title=entry.id, body=held_back, writes=()), answers=answers)


def upload_large_files(repo: Repo, remote: str, commit: str) -> None:
    """Checkpoints skip the pre-push hook, which is where Git LFS would upload what its pointers stand for."""
    if (repo.common_dir / "lfs" / "objects").is_dir():
        try:
            repo.git.run("lfs", "push", remote, commit, timeout=NETWORK_TIMEOUT)
        except Problem as error:
            raise GitFailed(["lfs"], error.cause) from None
