"""What keeps a ticket from its next stage. It only answers: the scheduler acts on the answers, and `view` shows them.

Tickets are asked about in one order: begun before new, then by priority, then oldest first. One that waits for paths
reserves them against those behind it, so a wide ticket is not starved by narrow ones. It reserves nothing while the
ticket in its way needs a person, since that wait has no end in sight.
"""

from collections import Counter

from towpath.core import Attempt, Ticket, Transaction, accounts, blockers, budgets, path_locks, receipts, skipping
from towpath.core.checks import Checks
from towpath.core.landing import LANDERS
from towpath.core.stages import KINDS
from towpath.core.stages.wait import waiting_for
from towpath.core.status import Active, Backlog, Polling, WaitReason
from towpath.model import listed, spoken
from towpath.model.evidence import Subject

_DISK_RECHECK = 30.0
_MOST_PROBES = 8
_MOST_RESERVING = 64  # only the first few in line can be starved, and comparing thousands with each other is slow


def in_turn(ticket: Ticket) -> tuple[bool, int, int]:
    return ticket.claim.started_at is None, -ticket.request.priority, ticket.order


def unchecked_work(ticket: Ticket) -> Subject | None:
    work = ticket.work
    if work and receipts.is_built(ticket) and ticket.receipts.checked_tree != work.tree:
        return Subject(work.head, work.tree, work.base, quick=True)
    return None


def needs_update(ticket: Ticket) -> bool:
    """A revert's first update is what makes its commit."""
    is_unmade = ticket.change.is_inverse and not ticket.patch
    return (ticket.checkout.needs_update or ticket.checkout.needs_rewind or is_unmade) and not ticket.change.repair


class Obstacles:
    """The slots and paths during one walk down the tickets."""

    def __init__(self, tx: Transaction, checks: Checks) -> None:
        self._tx = tx
        self._settings = tx.settings
        self._checks = checks
        self._agents = Counter(job.agent for job in tx.running(Attempt) if job.agent)
        self._probes = sum(job.role == "probe" for job in tx.running(Attempt))
        self._reserved = path_locks.LockIndex()
        self._held: path_locks.LockIndex | None = None

    @property
    def are_slots_full(self) -> bool:
        return self._agents.total() >= self._settings.slots

    def next_stage(self, ticket: Ticket) -> str:
        """With no agent, the brief is the engine's own, and takes no time."""
        settings = self._settings
        names = (name for name in settings.stages[1:-1] if name != "brief" or settings.stage[name].agent)
        return next((name for name in names if not receipts.holds(ticket, settings, name)), "merge")

    def stacked(self, ticket: Ticket) -> Ticket:
        """The ticket as it would stand on the pull requests that are in its way, where they can be stacked."""
        stack_for = LANDERS[self._settings.land].stack_for
        if stack_for is None or ticket.work or ticket.claim.holds_paths:
            return ticket
        ticket = ticket.copied()
        ticket.claim.stack = ()
        holders = [lock.ticket.id for lock in self._locks().obstacles(path_locks.wanted(ticket, self._settings))]
        ticket.claim.stack = stack_for(self._tx, [*ticket.request.after, *holders])
        return ticket

    def to_claim(self, ticket: Ticket) -> WaitReason | None:
        """What keeps it from taking its paths. A new ticket takes them only if its first stage can start too."""
        if reason := self._pause(ticket) or self._blockers(ticket):
            return reason
        stage = self.next_stage(ticket)
        if self.needs_paths(ticket, stage) and (reason := self._paths(ticket)):
            return reason
        if not isinstance(ticket.status, Backlog):
            return None
        return self.to_start(ticket, stage) or self._slot()  # even if that stage needs no agent

    def needs_paths(self, ticket: Ticket, stage: str) -> bool:
        """A revert waits for nobody's paths unless it conflicts."""
        is_wanted = (bool(ticket.write_set) or stage != "brief") and not ticket.change.is_inverse
        return is_wanted and not ticket.claim.holds_paths

    def take_paths(self, ticket: Ticket) -> None:
        self._locks().add(path_locks.wanted(ticket, self._settings))

    def read_paths_again(self) -> None:
        self._held = None

    def to_start(self, ticket: Ticket, name: str) -> WaitReason | None:
        tx, stage = self._tx, self._settings.stage[name]
        if skipping.reason(ticket, self._settings, name):
            return None
        role = KINDS[stage.kind].role if stage.kind in KINDS else None
        if role == "probe" and not isinstance(ticket.status, Backlog):
            is_held_up = self._probes >= _MOST_PROBES or tx.run.stopping == "late"
            return WaitReason("slot", "Waits its turn to run its probe command.") if is_held_up else None
        if not ticket.checkout.path and tx.run.free_disk is not None:
            full = f"The disk is nearly full ({tx.run.free_disk // 10**6:,} MB free), so no new worktree is made."
            text = f"{full} Free some space: `towpath clean` lists what can go."
            return WaitReason("disk", text, tx.now + _DISK_RECHECK, keeps_engine_up=False)
        if tx.run.paused:
            return WaitReason("engine", "The engine is paused. Go on with `towpath resume`.")
        if tx.run.stopping == "late":
            return WaitReason("engine", "The run's time is up (--until).")
        if role in ("command", "check") and self._checks.no_slot():
            return WaitReason("slot", self._checks.no_slot())
        return self._agent(ticket, name) if stage.agent else None

    def take_slot(self, ticket: Ticket, name: str) -> str:
        """Returns the agent that runs the stage, if one does."""
        stage = self._settings.stage[name]
        role = KINDS[stage.kind].role if stage.kind in KINDS else None
        agent = accounts.available(self._tx, ticket, name) if stage.agent else None
        self._agents.update([agent] if agent else [])
        self._probes += role == "probe"
        self._checks.free -= role in ("command", "check")
        return agent or ""

    def _pause(self, ticket: Ticket) -> WaitReason | None:
        status, now = ticket.status, self._tx.now
        if isinstance(status, Backlog | Active) and now < status.retry_at:
            text = f"Tries again in {spoken(status.retry_at - now)}. {status.failure}"
            return WaitReason("retry", text, status.retry_at)
        if isinstance(status, Polling) and now < status.next_at:
            return WaitReason("probe", waiting_for(status, now), status.next_at)
        return None

    def _blockers(self, ticket: Ticket) -> WaitReason | None:
        tx, is_new = self._tx, isinstance(ticket.status, Backlog)
        if not (is_new or ticket.change.is_inverse) and (ticket.work or ticket.claim.holds_paths):
            return None
        if dead := blockers.dead(tx, ticket):
            text = (
                f"It comes after {dead.id}, which was {dead.closed}. Bring that back with "
                f"`{blockers.way_back(dead)}`, or change the order with `towpath edit {ticket.id} --no-after`."
            )
            return WaitReason("blocker", text)
        ahead = [name for name in ticket.request.after if not blockers.frees(tx, name)]
        if undoing := [name for name in ahead if name in tx.closed]:
            return WaitReason("blocker", f"It comes after {listed(undoing)}, which is being reverted.")
        if ahead := [name for name in ahead if name not in ticket.claim.stack]:
            return WaitReason("blocker", f"Waits for {listed(ahead)} to land.")
        if tx.run.stopping and is_new:
            return WaitReason("engine", "The engine is stopping and begins no new ticket.")
        return None

    def _locks(self) -> path_locks.LockIndex:
        if self._held is None:
            self._held = path_locks.LockIndex(path_locks.held(self._tx.begun(), self._settings))
        return self._held

    def _paths(self, ticket: Ticket) -> WaitReason | None:
        writes = ticket.write_set
        if writes and not (ticket.change.paths or self._locks().near(writes) or self._reserved.near(writes)):
            return None
        mine = path_locks.wanted(ticket, self._settings)
        if holders := self._locks().obstacles(mine):
            stuck = next((lock for lock in holders if lock.ticket.question), None)
            if not stuck and len(self._reserved.locks) < _MOST_RESERVING:
                self._reserved.add(mine)
            return WaitReason("paths", path_locks.explain(mine, stuck or holders[0], holds=True))
        ahead = self._reserved.obstacles(mine)
        return WaitReason("paths", path_locks.explain(mine, ahead[0], holds=False)) if ahead else None

    def _slot(self) -> WaitReason | None:
        is_full = self.are_slots_full
        return WaitReason("slot", f"Waits for a slot: all {self._settings.slots} are taken.") if is_full else None

    def _agent(self, ticket: Ticket, name: str) -> WaitReason | None:
        agent = accounts.available(self._tx, ticket, name)
        if agent is None:
            return accounts.obstacle(self._tx, ticket, name)
        if reason := self._slot():
            return reason
        most = self._settings.agents[agent].slots
        if most is not None and self._agents[agent] >= most:
            return WaitReason("slot", f"Waits for {agent}, which may run only {most} at once.")
        return budgets.obstacle(self._tx, ticket, agent)
