"""Reads the base, and asks git which tickets' work is on it."""

from towpath.core import State, Ticket
from towpath.core.jobs import Surveyed
from towpath.core.status import Reverted
from towpath.git import Repo, arrivals, base, landings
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
    fates: dict[str, str] = {}
    landings_here = [t for t in state.closed.values() if t.landing and t.landing.ref == settings.base_ref]
    if thorough or (earlier and not (git.resolve(f"{earlier}^{{commit}}") and git.is_ancestor(earlier, tip))):
        on_base = set(git.out("rev-list", tip).split())
        landed = ((t, t.landed.commit) for t in state.closed.values() if t.landed and t.landed.ref == settings.base_ref)
        left = tuple(ticket.id for ticket, commit in landed if commit not in on_base and not arrival(ticket))
        landings_here = [t for t in landings_here if t.landing and t.landing.commit in on_base]
        fates = {t.id: "" for t in landings_here if isinstance(t.status, Reverted) and t.status.by not in on_base}
        earlier = min(
            ((t.landing.at, t.order, t.landing.commit) for t in landings_here if t.landing), default=(0, 0, tip)
        )[2]
    if landings_here and earlier not in ("", tip):
        fates |= landings.reverts_since(git, landings_here, earlier, tip, settings.merge)
    undone = {name: commit for name, commit in fates.items() if commit and state.closed[name].landed}
    restored = tuple(name for name, commit in fates.items() if not (commit or state.closed[name].landed))
    carried = _carried_over(repo, settings, state, tip)
    return Surveyed(tip, git.trees_of(tip)[0], arrived, left, carried, undone, restored)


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
