"""Waiting is the engine's job. A probe's exit status is its answer, and no model is called to read it.

0  passed     75  pending: ask again until the deadline
77 blocked: three in a row call a person     anything else: failed, and the builder is woken once
"""

import math
from typing import Literal

from towpath.core import Attempt, Ticket, Transaction, backoff, questions, receipts, rework
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.stages.kind import StageKind
from towpath.core.status import Polling
from towpath.model import Command, Record, Result, one_line, replace, spoken
from towpath.model.settings import Duration

Answer = Literal["passed", "pending", "blocked", "failed"]
Ending = Literal["passed", "failed", "blocked", "timeout"]

MOST_BLOCKED = 3
LONGEST_PROBE = 600.0


class WaitSettings(Record, frozen=True):
    probe: Command
    every: Duration = 120.0
    timeout: Duration = 14400.0


def answer_for(exit_code: int | None) -> Answer:
    """A probe that hung, and so has no status, has decided nothing."""
    answers: dict[int | None, Answer] = {0: "passed", 75: "pending", None: "pending", 77: "blocked"}
    return answers.get(exit_code, "failed")


def judge(answer: Answer, blocked_before: int, *, is_late: bool) -> tuple[Ending | None, int]:
    """How the wait ends, if it does, and the run of blocked answers."""
    blocked = blocked_before + 1 if answer == "blocked" else 0
    if answer in ("passed", "failed"):
        return "passed" if answer == "passed" else "failed", 0
    return "blocked" if blocked >= MOST_BLOCKED else "timeout" if is_late else None, blocked


def before_start(tx: Transaction, ticket: Ticket, name: str) -> None:
    if not isinstance(ticket.status, Polling):
        every, timeout = tx.settings.stage[name].every or 0, tx.settings.stage[name].timeout or 0
        tx.note("waiting", f"Runs its probe command every {spoken(every)}, for up to {spoken(timeout)}.", ticket)
        move(tx, ticket, Move.POLL, Polling(name, deadline=tx.now + timeout, next_at=tx.now))


def waiting_for(wait: Polling, now: float) -> str:
    said = f" It last said: {wait.said}" if wait.said else ""
    state = f"blocked ({wait.blocked} of {MOST_BLOCKED})" if wait.blocked else "pending"
    return f"Waits for {wait.stage}, whose probe is {state}; a person is called in {spoken(wait.deadline - now)}.{said}"


def on_result(tx: Transaction, ticket: Ticket, job: Attempt, result: Result) -> None:
    wait, stage = ticket.status, tx.settings.stage[job.stage]
    if not isinstance(wait, Polling):
        return
    ending, blocked = judge(answer_for(result.exit_code), wait.blocked, is_late=tx.now >= wait.deadline)
    said = one_line(result.log.rsplit("\n", 1)[-1], 120)
    if result.outcome in ("setup_failed", "broken"):
        next_at = tx.now + backoff.pause(rework.failures(ticket, job.stage) + 1)
        move(tx, ticket, Move.UPDATE, replace(wait, next_at=next_at))
        rework.spend_try(tx, ticket, job.stage, f"The probe could not run. {result.detail}", result.log)
    elif ending is None:
        next_at = min(_next_probe(tx.now, stage.every or 1), wait.deadline)
        move(tx, ticket, Move.UPDATE, replace(wait, blocked=blocked, said=said, next_at=next_at))
    elif ending == "passed":
        receipts.give(tx, ticket, job.stage, by="probe", note=said)
        proceed(tx, ticket)
    elif ending == "failed":
        rework.send_back(tx, ticket, job.stage, f"Its probe failed. {said}".strip(), result.log)
    else:
        late = f"was still pending at its deadline, after {spoken(stage.timeout or 0)}"
        how = f"was blocked {MOST_BLOCKED} times in a row" if ending == "blocked" else late
        questions.ask(tx, ticket, "failed", f"The probe of {job.stage} {how}. {said}".strip(), result.log)


def _next_probe(now: float, every: float) -> float:
    """Rounded up to a grid, so that hundreds of waits wake the engine a few times and not once each."""
    step = every / 16
    return math.ceil((now + every) / step) * step


def slept(tx: Transaction, seconds: float) -> None:
    """Time that the machine spent asleep counts toward no deadline."""
    for ticket in tx.begun():
        if isinstance(ticket.status, Polling):
            move(tx, ticket, Move.UPDATE, replace(ticket.status, deadline=ticket.status.deadline + seconds))


KIND = StageKind(WaitSettings, "probe", on_result, on_result, before_start, lambda stage: stage.probe, is_verdict=True)
