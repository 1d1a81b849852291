"""Running the check, and deciding whose failure a failure is.

Results are kept by tree and command, so no tree is tested twice without cause. Nobody owns a running check: on each
tick tickets and the merge queue say which results they want, the missing ones start, and the rest are stopped.
"""

import zlib

from towpath.model.attempt import Result
from towpath.model.job import Attempt
from towpath.model.record import replace
from towpath.model.settings import Command, Settings
from towpath.model.ticket import Ticket
from towpath.model.world import Check
from towpath.rules import globs, pipeline
from towpath.rules.turn import Turn

MOST_KEPT = 500


def command_for(settings: Settings, *, quick: bool) -> Command | None:
    return (settings.check_quick or settings.check) if quick else (settings.check or settings.check_quick)


def key_for(settings: Settings, tree: str, *, quick: bool) -> str:
    recipe = repr((command_for(settings, quick=quick), settings.setup, settings.copy))
    return f"{tree}:{zlib.crc32(recipe.encode()):08x}"


class Checks:
    """The check slots during one tick."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        attempts = turn.running(Attempt)
        self.live = {job.check: job for job in attempts if job.role == "check"}
        self.free = (turn.settings.check_slots or 1) - sum(job.role in ("check", "command") for job in attempts)
        self.wanted: set[str] = set()

    def result(self, tree: str, *, quick: bool) -> Check | None:
        """The settled result for a tree. With no check set, every tree passes."""
        if command_for(self.turn.settings, quick=quick) is None:
            return Check("passed", self.turn.now, runs=0)
        check = self.turn.checks.get(key_for(self.turn.settings, tree, quick=quick))
        return check if check and check.state != "again" else None

    def is_live(self, tree: str, *, quick: bool) -> bool:
        job = self.live.get(key_for(self.turn.settings, tree, quick=quick))
        return job is not None and not job.stop

    def want(self, ticket: Ticket, commit: str, tree: str, base: str, *, quick: bool) -> Check | None:
        """The result if there is one. Otherwise the check runs, as soon as a slot allows."""
        if check := self.result(tree, quick=quick):
            return check
        turn = self.turn
        key = key_for(turn.settings, tree, quick=quick)
        self.wanted.add(key)
        earlier = turn.checks.get(key)
        if key in self.live:
            turn.reasons.pop(ticket.id, None)
        elif earlier and earlier.runs > earlier.failures and turn.now < earlier.at + pipeline.backoff(earlier.runs):
            turn.wake(earlier.at + pipeline.backoff(earlier.runs))
            turn.reasons[ticket.id] = f"The check could not run and will be tried again. {earlier.summary}"
        elif self.free <= 0:
            turn.reasons[ticket.id] = f"Waits for one of the {turn.settings.check_slots} check slots."
        else:
            number = ticket.starts.get(ticket.stage, 1)
            job = Attempt(
                role="check",
                ticket=ticket.id,
                stage=ticket.stage,
                number=number,
                commit=commit,
                base=base,
                check=key,
                quick=quick,
            )
            self.live[key] = turn.start(job)
            self.free -= 1
            turn.reasons.pop(ticket.id, None)
            subject = "the base" if commit == base else "the merged result" if ticket.stage == "merge" else "the work"
            turn.note("started", f"Checking {subject} ({commit[:10]}).", ticket, job=self.live[key].key)
        return None

    def stop_unwanted(self) -> None:
        for key, job in self.live.items():
            if key not in self.wanted:
                self.turn.stop(job.key)

    def is_to_blame(self, ticket: Ticket, failure: Check, base: str, base_tree: str, *, quick: bool) -> bool:
        """Whether a failed check is the work's fault. If not, or not known yet, the ticket is dealt with here."""
        turn = self.turn
        if failure.state == "error" and not any(globs.covers(turn.settings.setup_inputs, p) for p in ticket.changed):
            pipeline.ask_person(turn, ticket, "failed", f"The check could not run. {failure.summary}", failure.log)
            return False
        if ticket.waivers.get("red_base") == base:
            return True
        on_base = self.want(ticket, base, base_tree, base, quick=quick)
        if on_base is None or on_base.state == "passed":
            return on_base is not None
        _park_on_red_base(turn, ticket, base, on_base)
        return False


def _park_on_red_base(turn: Turn, ticket: Ticket, base: str, on_base: Check) -> None:
    """Parked tickets hold no paths, so that a ticket that repairs the base can pass them all."""
    ticket = turn.put(pipeline.let_go(turn, ticket), red_base=base)
    if base != turn.shared.tip and not ticket.tries.get("red_base"):
        turn.put(ticket, red_base="", tries={**ticket.tries, "red_base": 1})  # the base has moved on: try the new one
        turn.wake(turn.now)
        return
    ticket = turn.put(ticket, red_base=turn.shared.tip)
    turn.reasons[ticket.id] = red_base_reason(turn.settings)
    if not any(other.ask and other.ask.kind == "red_base" for other in turn.tickets.values()):
        text = (
            f"The check also fails on the base, {turn.settings.base} ({base[:10]}), so landing is paused. "
            "Repair the base, or add a ticket that does. If this ticket should, retry it."
        )
        pipeline.ask_person(turn, ticket, "red_base", text, on_base.log)


def red_base_reason(settings: Settings) -> str:
    return f"Waits for a repair of the base: the check fails on {settings.base} itself."


def unpark(turn: Turn, *, everyone: bool = False) -> None:
    """Wake the tickets that were parked on a base that has moved since."""
    for ticket in list(turn.tickets.values()):
        if ticket.red_base and (everyone or ticket.red_base != turn.shared.tip):
            tries = {name: spent for name, spent in ticket.tries.items() if name != "red_base"}
            turn.put(ticket, red_base="", ask=None, tries=tries)


def forget_failures(turn: Turn) -> None:
    """A new run or a person's retry is cause to test again: the machine may have been mended."""
    turn.checks = {key: check for key, check in turn.checks.items() if check.state == "passed"}


def finished(turn: Turn, job: Attempt, result: Result) -> None:
    ticket = turn.find(job.ticket)
    about = {"stage": job.stage, "job": job.key, "seconds": result.seconds}
    if result.outcome == "stopped":
        turn.note("ended", "The check was no longer needed.", ticket, **about)
        return
    earlier = turn.checks.pop(job.check, None) or Check("again", turn.now, runs=0)
    check = replace(earlier, at=turn.now, runs=earlier.runs + 1, summary=result.detail, log=result.log)
    if result.outcome == "finished":
        check = replace(check, state="passed", summary="The check passed.", log="")
        if check.failures:
            turn.note("flaky", "The check failed and then passed on the same tree.", ticket, stage=job.stage)
    elif result.outcome in ("failed", "timeout"):
        failures = check.failures + 1
        check = replace(
            check, failures=failures, state="again" if failures <= turn.settings.check_retries else "failed"
        )
    else:
        check = replace(check, state="again" if check.runs - check.failures < turn.settings.attempts else "error")
    turn.checks[job.check] = check
    turn.note("ended", check.summary, ticket, **about)
    if len(turn.checks) > MOST_KEPT:
        del turn.checks[min(turn.checks, key=lambda key: turn.checks[key].at)]
