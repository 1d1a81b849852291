"""Fills every free slot, and gives a reason for every ticket that does not move.

Tickets are walked in one order: started before new, then by priority, then oldest first. One that waits for paths
reserves them against those behind it, so a wide ticket is not starved by narrow ones. It reserves nothing while
its obstacle needs a person, since that wait has no end in sight.
"""

from collections import Counter

from towpath.model.attempt import Role
from towpath.model.duration import spoken
from towpath.model.job import Attempt
from towpath.model.record import replace
from towpath.model.text import listed
from towpath.model.ticket import Ticket
from towpath.model.world import Entry
from towpath.rules import accounts, budgets, checks, following, pipeline, shipping, stacks, stages, waits, write_sets
from towpath.rules.turn import Turn

_ROLES: dict[str | None, Role] = {"brief": "brief", "agent": "write", "review": "review", "command": "command"}
_DISK_RECHECK = 30.0


def in_turn(ticket: Ticket) -> tuple[bool, int, int]:
    return ticket.started_at is None, -ticket.priority, ticket.order


def vacate(turn: Turn, job: Attempt) -> None:
    """Free a writer's slot while its work is being committed, unless the result could bear on who gets it next."""
    settings, budget = turn.settings, turn.settings.budget
    later = settings.stages[settings.stages.index(job.stage) + 1 :] if job.stage in settings.stages else ()
    is_checked_next = checks.command_for(settings, quick=True) is not None and job.stage == "build"
    shares_budget = (budget.run_tokens, budget.run_usd, budget.day_tokens, budget.day_usd).count(None) < 4
    if later and (is_checked_next or not settings.stage[later[0]].agent) and not shares_budget:
        turn.jobs[job.key] = replace(job, vacated_at=turn.now)


class Dispatch:
    def __init__(self, turn: Turn, check_slots: checks.Checks, *, explain: bool) -> None:
        self.turn = turn
        self.settings = turn.settings
        self.checks = check_slots
        self.explain = explain
        self.busy = Counter(job.agent for job in turn.running(Attempt) if job.holds_slot)
        self.probing = sum(job.role == "probe" for job in turn.running(Attempt))
        self.reserved = write_sets.Line()
        self._answers: dict[str, str] = {}
        self._held: write_sets.Line | None = None

    def fill(self) -> None:
        turn = self.turn
        queued = {entry.ticket for entry in turn.shared.queue}
        for ticket in sorted(turn.tickets.values(), key=in_turn):
            if ticket.started_at is None and not self.explain and self.busy.total() >= self.settings.slots:
                return
            if not (ticket.job or ticket.ask or ticket.id in queued) and (reason := self._advance(ticket)):
                turn.reasons[ticket.id] = reason

    def brief_only(self, names: tuple[str, ...]) -> None:
        """Ahead of a run, so that the questions come before bedtime. No ticket is claimed."""
        for ticket in sorted(filter(None, map(self.turn.tickets.get, names)), key=in_turn):
            if self.turn.now < ticket.not_before:
                self.turn.wake(ticket.not_before)
            elif not (ticket.job or ticket.ask or "brief" in ticket.receipts):
                reason = self._begin_stage(self.turn.put(ticket, stage="brief"), "brief")
                self.turn.reasons[ticket.id] = reason or ""

    def _advance(self, ticket: Ticket) -> str | None:
        """Move a ticket as far as it goes now. Returns why it stands still, if nothing else has said so."""
        turn = self.turn
        if self.settings.land == "pull-request" and ticket.work is None and not ticket.holding:
            ticket = self._stacked(ticket)
        if reason := self._delay(ticket):
            return reason
        name = pipeline.next_stage(ticket, self.settings)
        if name == "brief" and not self.settings.stage[name].agent:
            name = next(later for later in self.settings.stages[2:] if later not in ticket.receipts)
        if self.settings.stage[name].kind == "wait" and ticket.wait and ticket.holding and not ticket.stale:
            return self._probe(ticket, name)
        needs_paths = bool(ticket.write_set) or name != "brief"
        if needs_paths and not ticket.holding and (reason := self._paths_obstacle(ticket)):
            return reason
        if ticket.started_at is None:
            if reason := self._no_room_for_new(name, ticket):
                return reason
            ticket = turn.put(ticket, started_at=turn.now, meant_for=ticket.meant_for or self.settings.base)
        if needs_paths and not ticket.holding:
            ticket = turn.put(ticket, holding=True)
            self._held = None
        if name != "brief" and "brief" in self.settings.stages and "brief" not in ticket.receipts:
            ticket = pipeline.give_receipt(turn, ticket, "brief")

        if (ticket.stale or ticket.rewind) and not ticket.repair:
            self._start(ticket, ticket.stage, "update")
            return None
        if ticket.work and pipeline.is_built(ticket) and ticket.checked != ticket.work.tree:
            moved_on = stages.judge_check(turn, self.checks, ticket, ticket.work)
            if turn.tickets[ticket.id] is not ticket:
                self._held = None
            return self._advance(turn.tickets[ticket.id]) if moved_on else None
        return self._begin_stage(ticket if ticket.stage == name else turn.put(ticket, stage=name), name)

    def _begin_stage(self, ticket: Ticket, name: str) -> str | None:
        kind = self.settings.stage[name].kind
        if kind == "merge" and ticket.meant_for not in ("", self.settings.base):
            text = (
                f"It was built for {ticket.meant_for}, and the base is now {self.settings.base}. Set `base`, and retry."
            )
            pipeline.ask_person(self.turn, self.turn.put(ticket, meant_for=""), "failed", text)
            return None
        if kind == "merge" and self.settings.land == "pull-request" and not shipping.is_due(self.turn, ticket):
            return following.reason(ticket)
        if kind == "merge":
            self.turn.share(queue=(*self.turn.shared.queue, Entry(ticket.id)))
            return None
        if kind == "review" and not ticket.patch:
            pipeline.ask_person(self.turn, ticket, "failed", f"{name} has nothing to review: the diff is empty.")
            return None
        if kind == "approval":
            self._ask_approval(ticket, name)
            return None
        if kind == "wait":
            return self._probe(waits.begin(self.turn, ticket, name), name)
        reason, agent = self._no_room(name, ticket)
        if not reason:
            self._start(ticket, name, _ROLES[kind], agent)
        return reason

    def _ask_approval(self, ticket: Ticket, name: str) -> None:
        work = ticket.work
        look = f" See the change:  git diff {work.base[:12]} {work.head[:12]}" if work and work.patch else ""
        text = self.settings.stage[name].prompt or "It awaits your approval."
        pipeline.ask_person(self.turn, ticket, "approval", text + look)
        self._held = None

    def _probe(self, ticket: Ticket, name: str) -> str | None:
        assert ticket.wait is not None
        if self.probing < waits.MOST_PROBES and self.turn.run.stopping != "late":
            self.probing += 1
            number = ticket.starts.get(name, 0) + 1
            job = self.turn.start(Attempt(ticket=ticket.id, role="probe", stage=name, number=number))
            self.turn.put(ticket, job=job.key, starts={**ticket.starts, name: number})
        return waits.reason(ticket.wait, self.turn.now) if self.explain else "Waits."

    def _delay(self, ticket: Ticket) -> str | None:
        turn = self.turn
        if ticket.red_base:
            return checks.red_base_reason(self.settings)
        if ticket.vanished:
            return f"Its work seems to be on {self.settings.base} already; git is being asked."
        if turn.now < ticket.not_before:
            turn.wake(ticket.not_before)
            return f"Tries again in {spoken(ticket.not_before - turn.now)}. {ticket.delay_reason}"
        if ticket.wait and turn.now < ticket.wait.next_at:
            turn.wake(ticket.wait.next_at)
            return waits.reason(ticket.wait, turn.now) if self.explain else "Waits."
        if ticket.started_at is not None and (ticket.work or ticket.holding):
            return None
        if not (ticket.after or turn.run.stopping):
            return None
        blockers = [name for name in ticket.after if name not in turn.closed or turn.closed[name].closed != "landed"]
        if cancelled := [name for name in blockers if name in turn.closed]:
            return (
                f"It comes after {listed(cancelled)}, which was cancelled. Bring that back with "
                f"`towpath retry {cancelled[0]}`, or change the order with `towpath edit {ticket.id} --no-after`."
            )
        if blockers := [name for name in blockers if name not in ticket.stack]:
            return f"Waits for {listed(blockers)} to land."
        return (
            "The engine is stopping and begins no new ticket."
            if turn.run.stopping and ticket.started_at is None
            else None
        )

    def _stacked(self, ticket: Ticket) -> Ticket:
        """The ticket as it would stand on the pull requests that are in its way. That is stored only if it starts."""
        ticket = replace(ticket, stack=())
        holders = self._claims().obstacles(write_sets.wanted(ticket, self.settings))
        names = [*(name for name in ticket.after if name in self.turn.tickets), *(each.ticket.id for each in holders)]
        return replace(ticket, stack=stacks.foundation(self.turn, names) or ())

    def _claims(self) -> write_sets.Line:
        if self._held is None:
            held = write_sets.held(self.turn.tickets.values(), self.settings)
            if any(other.red_base for other in self.turn.tickets.values()):
                held = [claim for claim in held if not claim.ticket.ask]  # this may be the repair
            self._held = write_sets.Line(held)
        return self._held

    def _paths_obstacle(self, ticket: Ticket) -> str | None:
        writes = ticket.write_set
        if writes and not (ticket.changed or self._claims().near(writes) or self.reserved.near(writes)):
            return None
        mine = write_sets.wanted(ticket, self.settings)
        if holders := self._claims().obstacles(mine):
            stuck = next((claim for claim in holders if claim.ticket.ask), None)
            if not stuck:
                self._reserve(mine)
            return write_sets.explain(mine, stuck or holders[0], holds=True)
        if ahead := self.reserved.obstacles(mine):
            return write_sets.explain(mine, ahead[0], holds=False)
        return None

    def _reserve(self, claim: write_sets.Claim) -> None:
        # Only the first few in line can be starved, and comparing thousands with each other is slow.
        if len(self.reserved.claims) < 64:
            self.reserved.add(claim)

    def _no_room_for_new(self, name: str, ticket: Ticket) -> str | None:
        """Once the slots are full, the thousands of new tickets in line all get one answer."""
        is_plain = not (ticket.worktree or ticket.vendors or self.turn.shared.outages)
        if is_plain and name in self._answers:
            return self._answers[name]
        reason = self._no_room(name, ticket)[0]
        if is_plain and reason and self.busy.total() >= self.settings.slots:
            self._answers[name] = reason
        return reason

    def _no_room(self, name: str, ticket: Ticket) -> tuple[str | None, str]:
        """What keeps this stage from starting, or else the agent that will run it."""
        turn, stage = self.turn, self.settings.stage[name]
        free_disk = turn.run.free_disk
        if not ticket.worktree and free_disk is not None:
            turn.wake(turn.now + _DISK_RECHECK, keep_running=False)
            full = f"The disk is nearly full ({free_disk // 10**6:,} MB free), so no new worktree is made."
            return f"{full} Free some space: `towpath clean` lists what can go.", ""
        if turn.run.paused:
            return "The engine is paused. Go on with `towpath resume`.", ""
        if turn.run.stopping == "late":
            return "The run's time is up (--until).", ""
        if stage.kind == "command" and self.checks.free <= 0:
            return f"Waits for one of the {self.settings.check_slots} check slots.", ""
        if not stage.agent:
            return None, ""
        reason, agent = self._free_agent(name, ticket)
        if turn.tickets[ticket.id].ask:
            self._held = None
        return reason, agent

    def _free_agent(self, name: str, ticket: Ticket) -> tuple[str | None, str]:
        turn = self.turn
        names = accounts.eligible(self.settings, ticket, name)
        if not names:
            text = f"Every agent that could be its arm is of a vendor that wrote part of it ({listed(ticket.vendors)})."
            pipeline.ask_person(turn, ticket, "failed", f"{text} Name another in [stage.arm].")
            return text, ""
        agent = next((each for each in names if not accounts.outage_of(turn, each)), None)
        if agent is None:
            return accounts.wait_reason(turn, ticket, names), ""
        if self.busy.total() >= self.settings.slots:
            return f"Waits for a slot: all {self.settings.slots} are taken.", ""
        most = self.settings.agents[agent].slots
        if most is not None and self.busy[agent] >= most:
            return f"Waits for {agent}, which may run only {most} at once.", ""
        return budgets.obstacle(turn, ticket), agent

    def _start(self, ticket: Ticket, name: str, role: Role, agent: str = "") -> None:
        turn = self.turn
        number = ticket.starts.get(name, 0) + (role != "update")
        onto = stacks.footing(turn, ticket)[0] if stacks.below(turn, ticket) else ""
        allowance = budgets.allowance(turn, ticket)
        job = turn.start(
            Attempt(ticket=ticket.id, role=role, stage=name, number=number, agent=agent, allowance=allowance, onto=onto)
        )
        ticket = turn.put(ticket, job=job.key, starts={**ticket.starts, name: number})
        if agent:
            self.busy[agent] += 1
        self.checks.free -= role == "command"
        doing = "Bringing the work up to date." if role == "update" else f"{agent or 'The command'} starts."
        turn.note("started", doing if number < 2 or role == "update" else f"{doing[:-1]} again.", ticket, job=job.key)
