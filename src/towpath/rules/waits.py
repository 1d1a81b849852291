"""Waiting is the engine's job. A probe's exit status is its answer, and no model is called to read it.

0  passed     75  pending: ask again until the deadline
77 blocked: three in a row call a person     anything else: failed, and the builder is woken once
"""

import math
import re
from typing import Literal

from towpath.model.attempt import Result
from towpath.model.duration import spoken
from towpath.model.job import Attempt
from towpath.model.record import replace
from towpath.model.text import one_line
from towpath.model.ticket import Ticket, Wait
from towpath.rules import pipeline
from towpath.rules.turn import Turn

Answer = Literal["passed", "pending", "blocked", "failed"]
Ending = Literal["passed", "failed", "blocked", "timeout"]

MOST_BLOCKED = 3
MOST_PROBES = 8
LONGEST_PROBE = 600.0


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


def begin(turn: Turn, ticket: Ticket, name: str) -> Ticket:
    if ticket.wait and ticket.wait.stage == name:
        return ticket
    stage = turn.settings.stage[name]
    turn.note(
        "waiting", f"Asks its probe every {spoken(stage.every or 0)}, for up to {spoken(stage.timeout or 0)}.", ticket
    )
    return turn.put(ticket, wait=Wait(name, deadline=turn.now + (stage.timeout or 0), next_at=turn.now))


def reason(wait: Wait, now: float) -> str:
    said = f" It last said: {wait.said}" if wait.said else ""
    state = f"blocked ({wait.blocked} of {MOST_BLOCKED})" if wait.blocked else "pending"
    return f"Waits for {wait.stage}, whose probe is {state}; a person is called in {spoken(wait.deadline - now)}.{said}"


def probed(turn: Turn, job: Attempt, result: Result) -> None:
    ticket = turn.find(job.ticket)
    if ticket is None or ticket.job != job.key:
        return
    ticket, wait = turn.put(ticket, job=""), ticket.wait
    if ticket.closed or job.stop or wait is None or job.stage not in turn.settings.stages:
        return
    if result.outcome in ("setup_failed", "broken"):
        pipeline.try_again(turn, ticket, job.stage, f"The probe could not run. {result.detail}", result.log)
        return
    ending, blocked = judge(answer_for(result.exit_code), wait.blocked, is_late=turn.now >= wait.deadline)
    said = one_line(result.log.rsplit("\n", 1)[-1], 120)
    stage = turn.settings.stage[job.stage]
    if ending is None:
        next_at = min(_next_probe(turn.now, stage.every or 1), wait.deadline)
        turn.put(ticket, wait=replace(wait, blocked=blocked, said=said, next_at=next_at))
        return
    ticket = turn.put(ticket, wait=None)
    if ending == "passed":
        pipeline.give_receipt(turn, ticket, job.stage, by="probe", note=said)
    elif ending == "failed":
        pipeline.send_back(turn, ticket, job.stage, f"Its probe failed. {said}".strip(), result.log)
    elif ending == "blocked":
        text = f"The probe of {job.stage} was blocked {MOST_BLOCKED} times in a row. {said}"
        pipeline.ask_person(turn, ticket, "failed", text.strip(), result.log)
    else:
        text = f"The probe of {job.stage} was still pending at its deadline, after {spoken(stage.timeout or 0)}. {said}"
        pipeline.ask_person(turn, ticket, "failed", text.strip(), result.log)


def _next_probe(now: float, every: float) -> float:
    """Rounded up to a grid, so that hundreds of waits wake the engine a few times and not once each."""
    step = every / 16
    return math.ceil((now + every) / step) * step


def slept(turn: Turn, seconds: float) -> None:
    """Time that the machine spent asleep counts toward no deadline."""
    for ticket in list(turn.tickets.values()):
        if ticket.wait:
            turn.put(ticket, wait=replace(ticket.wait, deadline=ticket.wait.deadline + seconds))


def agent_blocked(turn: Turn, ticket: Ticket, job: Attempt, text: str) -> None:
    """The rule for probes, applied to an agent. A block that keeps changing spends tries instead."""
    is_same = bool(ticket.blocks) and re.sub(r"\d+", "", ticket.blocks[-1]) == re.sub(r"\d+", "", text)
    summary = f"{job.agent} is blocked: {text}"
    if ticket.blocks and not is_same:
        pipeline.try_again(turn, turn.put(ticket, blocks=(text,)), job.stage, summary)
    elif len(ticket.blocks) + 1 >= MOST_BLOCKED:
        pipeline.ask_person(turn, turn.put(ticket, blocks=()), "blocked", summary)
    else:
        blocks = (*ticket.blocks, text)
        turn.put(ticket, blocks=blocks, not_before=turn.now + pipeline.backoff(len(blocks)), delay_reason=summary)
