"""Moves each ticket as far as it can go now, and so fills every free slot."""

from towpath.core import (
    Attempt,
    BaseRed,
    Ticket,
    Transaction,
    accept,
    budgets,
    concerns,
    escalation,
    evidence,
    questions,
    receipts,
    rework,
    skipping,
    spares,
)
from towpath.core.checks import Checks, note_pass
from towpath.core.landing import LANDERS, stacks
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.obstacles import Obstacles, in_turn, needs_update, unchecked_work
from towpath.core.stages import KINDS
from towpath.core.status import Active, Backlog, Polling, WaitReason
from towpath.model import replace
from towpath.model.attempt import Role
from towpath.model.evidence import Subject


def is_schedulable(ticket: Ticket) -> bool:
    return not ticket.job and isinstance(ticket.status, Backlog | Active | Polling)


class Scheduler:
    def __init__(self, tx: Transaction, checks: Checks) -> None:
        self._tx = tx
        self._settings = tx.settings
        self._checks = checks
        self._obstacles = Obstacles(tx, checks)

    def fill(self) -> None:
        for ticket in sorted(self._tx.tickets.values(), key=in_turn):
            if ticket.claim.started_at is None and self._obstacles.are_slots_full:
                return
            if is_schedulable(ticket):
                self._advance(ticket)
            if ticket.job and isinstance(ticket.status, Active) and evidence.needed_run(ticket, self._settings):
                evidence.advance(self._tx, self._checks, ticket)  # beside a review

    def run_briefs(self, names: tuple[str, ...]) -> None:
        """Ahead of a run, so that the questions come before bedtime. No ticket is claimed."""
        for ticket in sorted(filter(None, map(self._tx.find_open, names)), key=in_turn):
            status = ticket.status
            if not isinstance(status, Backlog | Active) or ticket.job or "brief" in ticket.receipts.stages:
                continue
            if self._tx.now < status.retry_at:
                self._tx.wake(status.retry_at)
            else:
                self._begin_stage(ticket, "brief")

    def _wait(self, ticket: Ticket, reason: WaitReason) -> None:
        if reason.until is not None:
            self._tx.wake(reason.until, keep_running=reason.keeps_engine_up)
        if reason.question:
            questions.ask(self._tx, self._tx.edit(ticket), *reason.question)
            self._paths_were_freed()

    def _paths_were_freed(self) -> None:
        self._obstacles.read_paths_again()
        self._tx.wake(self._tx.now)  # for the tickets ahead of this one

    def _advance(self, ticket: Ticket) -> None:
        tx, obstacles = self._tx, self._obstacles
        stacked = obstacles.stacked(ticket)
        if reason := obstacles.to_claim(stacked):
            self._wait(ticket, reason)
            return
        ticket, stage = tx.edit(ticket), obstacles.next_stage(ticket)
        self._claim(ticket, stage, stacked.claim.stack)
        if isinstance(ticket.status, Polling) and (ticket.status.stage != stage or needs_update(ticket)):
            proceed(tx, ticket)
        if needs_update(ticket):
            self._start(ticket, ticket.stage, "update")
        elif receipts.is_built(ticket) and receipts.standing_doubts(ticket):
            self._stop_for_doubts(ticket)
            self._go_on(ticket)
        elif subject := unchecked_work(ticket):
            if self._check_between_stages(ticket, subject):
                self._go_on(ticket)
        elif subject := accept.due_on_work(ticket):
            if accept.on_work(tx, self._checks, ticket, subject):
                self._go_on(ticket)
        elif evidence.holds_up(ticket, self._settings, stage):
            if evidence.advance(tx, self._checks, ticket):
                self._go_on(ticket)
        else:
            self._begin_next(ticket, stage)
        if ticket.question or isinstance(ticket.status, BaseRed):
            self._paths_were_freed()

    def _begin_next(self, ticket: Ticket, stage: str) -> None:
        if not self._settings.check_quick:  # else a tidy-up stays on trial until the full check has passed it
            ticket.change.before_tidy = None
        if stage == "merge":
            self._offer_to_lander(ticket)
        else:
            self._begin_stage(ticket, stage)

    def _go_on(self, ticket: Ticket) -> None:
        self._obstacles.read_paths_again()
        if is_schedulable(ticket):
            self._advance(ticket)

    def _claim(self, ticket: Ticket, stage: str, stack: tuple[str, ...]) -> None:
        tx, claim = self._tx, ticket.claim
        claim.stack, claim.base = stack, claim.base or self._settings.base
        if isinstance(ticket.status, Backlog):
            claim.started_at = tx.now
            move(tx, ticket, Move.CLAIM, Active())
        if self._obstacles.needs_paths(ticket, stage):
            self._obstacles.take_paths(ticket)
            claim.holds_paths = True
        if stage != "brief" and "brief" in self._settings.stages and "brief" not in ticket.receipts.stages:
            receipts.give(tx, ticket, "brief")

    def _stop_for_doubts(self, ticket: Ticket) -> None:
        if ticket.change.before_tidy:
            rework.set_tidy_up_aside(self._tx, ticket, receipts.standing_doubts(ticket)[0].text)
        else:
            rework.stop_for_doubts(self._tx, ticket)

    def _check_between_stages(self, ticket: Ticket, subject: Subject) -> bool:
        """Returns whether that is settled, one way or the other."""
        tx, work = self._tx, ticket.work
        if not (work and work.patch):
            rework.send_back(tx, ticket, "build", "Nothing is left of the change.")
            return True
        check = self._checks.want(ticket, subject)
        if check is None or check.state != "passed":
            return check is not None and self._checks.answer_for_failure(ticket, subject, work.base, work.base_tree)
        note_pass(tx, ticket, work.head)
        ticket.receipts.checked_tree = work.tree
        rework.set_failures(ticket, "build", 0)
        return True

    def _offer_to_lander(self, ticket: Ticket) -> None:
        tx, built_for = self._tx, ticket.claim.base
        ticket.stage = "merge"
        if receipts.may_land(ticket, self._settings):
            LANDERS[self._settings.land].enter(tx, ticket)
        elif concerns.unaccepted(ticket, self._settings):
            evidence.settle_concerns(tx, ticket)
        elif built_for != self._settings.base:
            ticket.claim.base = ""  # a retry is the person's word that the base is now the right one
            text = f"It was built for {built_for}, and the base is now {self._settings.base}. Set `base`, and retry."
            questions.ask(tx, ticket, "failed", text)
        else:
            rework.send_back(
                tx, ticket, "merge", f"It cannot land without {receipts.lacks(ticket, self._settings)[0]}."
            )
            tx.wake(tx.now)

    def _begin_stage(self, ticket: Ticket, name: str) -> None:
        kind = KINDS[self._settings.stage[name].kind]
        ticket.stage = name
        if why := skipping.reason(ticket, self._settings, name):
            receipts.give(self._tx, ticket, name, "skipped", note=why)
            proceed(self._tx, ticket)
            if self._tx.run.briefs is None:
                self._advance(ticket)
            return
        kind.before_start(self._tx, ticket, name)
        if kind.role is None or ticket.question:
            return
        if reason := self._obstacles.to_start(ticket, name):
            self._wait(ticket, reason)
        else:
            self._start(ticket, name, kind.role, self._obstacles.take_slot(ticket, name))

    def _start(self, ticket: Ticket, name: str, role: Role, agent: str = "") -> None:
        tx = self._tx
        number = ticket.spend.starts.get(name, 0) + (0 if role == "update" else 1)
        onto = stacks.stack_base(tx, ticket)[0] if stacks.below(tx, ticket) else ""
        job = Attempt(ticket=ticket.id, role=role, stage=name, number=number, agent=agent, onto=onto)
        if agent:
            (allowance, is_share), rung = (
                budgets.allowance(tx, ticket, agent),
                escalation.rung(self._settings, ticket, name),
            )
            job = replace(job, allowance=allowance, is_share=is_share, model=rung.model if rung.agent == agent else "")
        spares.note_start(tx, job)
        if name in concerns.reviews(self._settings) and role == "review":
            job = replace(job, concerns=concerns.for_review(ticket, self._settings))
        ticket.job, ticket.spend.starts = tx.start(job).key, ticket.spend.starts | {name: number}
        if role == "update":
            tx.note("started", "Bringing the work up to date.", ticket, job=ticket.job)
        elif role != "probe":  # it may be asked hundreds of times
            how = " again" * (number > 1) + (f", with {job.model}" if job.model and name in ticket.spend.rungs else "")
            tx.note("started", f"{agent or 'The command'} starts{how}.", ticket, job=ticket.job)
