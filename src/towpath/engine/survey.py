"""Reads the base, and asks git which tickets' work is on it."""

from towpath.git import arrivals, base
from towpath.git.repo import Repo
from towpath.model.job import Surveyed
from towpath.model.settings import Settings
from towpath.model.ticket import Ticket
from towpath.model.world import World


def survey(repo: Repo, settings: Settings, world: World, *, thorough: bool = False) -> Surveyed:
    """Landed tickets are looked for only if the base was rewritten since it was last seen, unless `thorough`."""
    git, append_only = repo.git, settings.merge.append_only
    tip = base.tip(repo, settings, fresh=True)

    def arrival(ticket: Ticket) -> str | None:
        for commit in ticket.offered if settings.land != "pull-request" else ():  # there, rework may have followed
            if git.resolve(f"{commit}^{{commit}}") and git.is_ancestor(commit, tip):
                return commit
        exists = ticket.work and ticket.patch and git.resolve(f"{ticket.work.head}^{{commit}}")
        return arrivals.find(git, ticket.work, tip, append_only) if ticket.work and exists else None

    built = (t for t in world.tickets.values() if t.has_built_work)
    arrived = {ticket.id: commit for ticket in built if (commit := arrival(ticket))}
    earlier = world.shared.tip
    left: tuple[str, ...] = ()
    if thorough or (earlier and not (git.resolve(f"{earlier}^{{commit}}") and git.is_ancestor(earlier, tip))):
        on_base = set(git.out("rev-list", tip).split())
        landed = (t for t in world.closed.values() if t.closed == "landed" and t.landed_on == settings.base_ref)
        left = tuple(ticket.id for ticket in landed if ticket.landed_as not in on_base and not arrival(ticket))
    return Surveyed(tip, git.trees_of(tip)[0], arrived, left)
