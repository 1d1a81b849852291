"""Reads the base, and asks git which tickets' work is on it."""

from towpath.core import State, Ticket
from towpath.core.jobs import Surveyed
from towpath.git import Repo, arrivals, base
from towpath.model import Settings


def survey(repo: Repo, settings: Settings, state: State, *, thorough: bool = False) -> Surveyed:
    """Landed tickets are looked for only if the base was rewritten since it was last seen, unless `thorough`."""
    git, append_only = repo.git, settings.merge.append_only
    tip = base.tip(repo, settings, fresh=True)

    def arrival(ticket: Ticket) -> str | None:
        # In a pull request, rework may have followed what was offered.
        for commit in ticket.change.offered if settings.land != "pull-request" else ():
            if git.resolve(f"{commit}^{{commit}}") and git.is_ancestor(commit, tip):
                return commit
        exists = ticket.work and ticket.patch and git.resolve(f"{ticket.work.head}^{{commit}}")
        return arrivals.find(git, ticket.work, tip, append_only) if ticket.work and exists else None

    built = (t for t in state.tickets.values() if t.has_built_work)
    arrived = {ticket.id: commit for ticket in built if (commit := arrival(ticket))}
    earlier = state.shared.tip
    left: tuple[str, ...] = ()
    if thorough or (earlier and not (git.resolve(f"{earlier}^{{commit}}") and git.is_ancestor(earlier, tip))):
        on_base = set(git.out("rev-list", tip).split())
        landed = ((t, t.landed.commit) for t in state.closed.values() if t.landed and t.landed.ref == settings.base_ref)
        left = tuple(ticket.id for ticket, commit in landed if commit not in on_base and not arrival(ticket))
    return Surveyed(tip, git.trees_of(tip)[0], arrived, left, _carried_over(repo, settings, state, tip))


def _carried_over(repo: Repo, settings: Settings, state: State, tip: str) -> tuple[str, ...]:
    """Tickets whose base goes by a new name: the old one is gone, and this holds what they began on or landed as."""
    started = [t for t in state.tickets.values() if t.claim.base not in ("", settings.base)]
    replaced = {name for name in {t.claim.base for t in started} if base.has_replaced(repo, settings, name)}
    landed = {t.id: t.landed for t in state.closed.values() if t.landed and t.landed.ref not in ("", settings.base_ref)}
    gone = {ref for ref in {each.ref for each in landed.values()} if repo.git.resolve(ref) is None}
    commits = {t.id: t.work.base if t.work else tip for t in started if t.claim.base in replaced}
    commits |= {name: each.commit for name, each in landed.items() if each.ref in gone}
    on_base = set(repo.git.out("rev-list", tip).split()) if commits else set()
    return tuple(name for name, commit in commits.items() if commit in on_base)
