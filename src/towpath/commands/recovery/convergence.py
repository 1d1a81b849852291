"""The verdict on whether any work exists on this disk only."""

from collections.abc import Iterable
from pathlib import Path

from towpath.commands.project import Project
from towpath.core import Ticket
from towpath.git import GitFailed
from towpath.git.staging import LeaveOut
from towpath.model import Settings, UserError, checkpoint_ref, replace
from towpath.model.settings import SETTINGS_FILE
from towpath.unsaved import remedies
from towpath.unsaved import verdict as rules
from towpath.unsaved.records import Convergence, Holding, Place, Root
from towpath.unsaved.survey import Scope, Survey
from towpath.unsaved.verdict import shown


class KnownTickets:
    """What Towpath knows of a repository. Nothing here needs `init`, fails on bad settings, or creates state."""

    def __init__(self, project: Project) -> None:
        repo = self.repo = project.repo
        self.checkouts = repo.checkouts if (repo.state_dir / "id").is_symlink() else None
        self.settings = Settings()
        self.has_bad_settings = False
        self.tickets: dict[str, Ticket] = {}
        self.problem = ""  # why the tickets could not be read
        try:
            if self.checkouts or (repo.root / SETTINGS_FILE).exists():
                self.settings = project.settings
        except (UserError, OSError):
            self.has_bad_settings = True
        try:
            if repo.state_dir.exists():
                self.tickets = {**project.state.closed, **project.state.tickets}
        except (UserError, OSError) as error:
            self.problem = str(error)
        self._by_path = {ticket.checkout.path: ticket.id for ticket in self.tickets.values() if ticket.checkout.path}

    def is_scratch(self, place: Place) -> bool:
        return self.checkouts is not None and self.checkouts.is_scratch(Path(place.path))

    def ticket_at(self, path: str) -> str | None:
        return self._by_path.get(path) or (self.checkouts.owner_of(Path(path)) if self.checkouts else None)

    def leave_out(self, place: Place) -> LeaveOut:
        if not self.ticket_at(place.path):
            return LeaveOut()
        from towpath.checkouts.checkout import Checkout

        return Checkout(self.repo, Path(place.path), self.settings).leave_out(allow_large=True)

    def scope(self, *, fetch: bool = False) -> Scope:
        scope = Scope(fetch, self.settings.base, lambda place: not self.is_scratch(place), self.leave_out)
        return scope._replace(for_drafts=self.settings.checkpoint.remote)


def convergence(project: Project, *, fetch: bool = False) -> Convergence:
    own = KnownTickets(project)
    return _verdict(own, own.scope(fetch=fetch))


def of_tickets(project: Project, ids: Iterable[str], *, with_base: bool = False) -> Convergence:
    """Offline, on just these tickets' worktrees, branches, checkpoints and landed commits."""
    own, wanted = KnownTickets(project), dict.fromkeys(ids)
    landed = [ticket for name in wanted if (ticket := own.tickets.get(name)) and ticket.closed == "landed"]
    bases = {
        ticket.id: _local_base(ticket, own.settings) for ticket in landed if ticket.landed and ticket.landed.commit
    }
    refs = {ref for name in wanted for ref in (f"refs/heads/towpath/{name}", checkpoint_ref(name))}
    scope = own.scope()._replace(
        wants=lambda place: own.ticket_at(place.path) in wanted,
        refs=refs | {own.settings.base_ref} if with_base else refs,
        extra=[Root("landing", t.id, t.landed.commit, bases[t.id]) for t in landed if t.landed and t.id in bases],
    )
    return _verdict(own, scope)


def unreadable(folder: Path, error: Exception) -> Convergence:
    """A repository that cannot be read at all still gets a verdict."""
    holding = rules.unreadable("repository", str(folder), str(error), "git fsck --no-dangling")
    return rules.conclude([holding], fetched=False, as_of="and nothing else was measured")


def _local_base(ticket: Ticket, settings: Settings) -> str:
    """The branch whose push would publish a landed commit. One that a remote's base dropped has none."""
    ref = (ticket.landed and ticket.landed.ref) or settings.base_ref
    return ref if ref.startswith("refs/heads/") else ""


def _verdict(own: KnownTickets, scope: Scope) -> Convergence:
    try:
        survey = Survey(own.repo, scope)
    except (GitFailed, OSError) as error:
        return unreadable(own.repo.root, error)
    result = survey.verdict()
    owners = {shown(reading.place.path): own.ticket_at(reading.place.path) for reading in survey.readings}
    return replace(result, holdings=[_with_ticket(own, holding, owners) for holding in result.holdings])


def _with_ticket(own: KnownTickets, holding: Holding, owners: dict[str, str | None]) -> Holding:
    names = {
        "worktree": owners.get(holding.identity),
        "branch": holding.identity.removeprefix("towpath/") if holding.identity.startswith("towpath/") else None,
        "checkpoint": holding.identity,
        "landing": holding.identity,
    }
    ticket = None if holding.within else own.tickets.get(names.get(holding.kind) or "")
    if ticket is None:
        return holding
    if not holding.at_risk:
        return replace(holding, ticket=ticket.id)
    if ticket.question and ticket.question.kind == "secret":
        evidence = f"{holding.evidence}; do not push it, as it holds a secret or personal data"
        remedy = remedies.command(("towpath", "show", ticket.id))
        return replace(holding, evidence=evidence, remedy=remedy, ticket=ticket.id)
    remarks = [holding.evidence]
    discards = {
        "branch": ("update-ref", "-d", f"refs/heads/{ticket.branch}"),
        "checkpoint": ("update-ref", "-d", checkpoint_ref(ticket.id)),
        "worktree": ("worktree", "remove", "-ff", holding.identity),
    }
    if ticket.closed == "cancelled" and holding.kind in discards:
        discard = remedies.command(("git", *discards[holding.kind]))
        remarks.append(f"its ticket was cancelled, so you may discard it with `{discard}`")
    if holding.kind in ("branch", "checkpoint") and ticket.backup.ref:
        remarks.append("`towpath run` tries again to back it up")
    return replace(holding, evidence="; ".join(remarks), ticket=ticket.id)
