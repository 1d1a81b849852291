"""Running the check, and deciding whose failure a failure is.

A result is kept for the tree, the command, and the base that the check was given, since a check may test only what
changed since then. Nobody owns a running check: on each tick tickets and the merge queue say which results they want,
the missing ones start, and the rest are stopped.
"""

import zlib

from towpath.core import Attempt, Ticket, Transaction, backoff, questions, receipts, red_base, rework, setup_inputs
from towpath.core.state import Check, times_of
from towpath.model import Command, Result, Settings, replace
from towpath.model.evidence import Subject

MOST_KEPT = 500
_PURPOSES = {
    "accept": "Running its accept command",
    "old-tests": "Running the base's tests on the new code",
    "old-code": "Running the new tests on the old code",
    "work-again": "Checking the work again, to rule out chance",
    "base-again": "Checking the base again, to rule out chance",
}


def command_for(settings: Settings, *, quick: bool) -> Command | None:
    return (settings.check_quick or settings.check) if quick else (settings.check or settings.check_quick)


def key_for(settings: Settings, subject: Subject) -> str:
    recipe = (subject.command or command_for(settings, quick=subject.quick), settings.setup, settings.copy)
    variant = (subject.purpose, subject.round, subject.only) if subject.purpose else ()
    digest = zlib.crc32(repr((*recipe, *settings.evidence.reports, *variant)).encode())
    return f"{subject.tree}:{digest:08x}:{subject.base}"


class Checks:
    """The check slots during one tick."""

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        attempts = tx.running(Attempt)
        self._live = {job.check: job for job in attempts if job.check}
        self._wanted: set[str] = set()
        self.free = (tx.settings.check_slots or 1) - sum(job.role in ("check", "command") for job in attempts)

    def result(self, subject: Subject) -> Check | None:
        """The settled one. With no check set, every tree passes."""
        if not (subject.command or command_for(self._tx.settings, quick=subject.quick)):
            return Check("passed", self._tx.now, runs=0)
        check = self._tx.checks.get(key_for(self._tx.settings, subject))
        return check if check and check.state != "again" else None

    def is_live(self, subject: Subject) -> bool:
        job = self._live.get(key_for(self._tx.settings, subject))
        return job is not None and not job.stop

    def _retry_at(self, key: str) -> float:
        earlier = self._tx.checks.get(key)
        return earlier.at + backoff.pause(earlier.runs) if earlier and earlier.runs > earlier.failures else 0.0

    def obstacle(self, subject: Subject) -> str:
        """Why a check that is wanted does not start, if it does not."""
        key = key_for(self._tx.settings, subject)
        if self.result(subject) or key in self._live:
            return ""
        if self._tx.now < self._retry_at(key):
            return f"The check could not run and will be tried again. {self._tx.checks[key].summary}"
        return self.no_slot()

    def no_slot(self) -> str:
        return "" if self.free > 0 else f"Waits for one of the {self._tx.settings.check_slots} check slots."

    def want(self, ticket: Ticket, subject: Subject) -> Check | None:
        """The result if there is one. Otherwise the check runs, as soon as a slot allows."""
        if check := self.result(subject):
            return check
        tx, key = self._tx, key_for(self._tx.settings, subject)
        self._wanted.add(key)
        if key not in self._live and tx.now < self._retry_at(key):
            tx.wake(self._retry_at(key))
        elif key not in self._live and self.free > 0:
            job = Attempt(
                role="check",
                ticket=ticket.id,
                stage=ticket.stage,
                number=ticket.spend.starts.get(ticket.stage, 1),
                commit=subject.commit,
                base=subject.base,
                check=key,
                quick=subject.quick,
                afresh=key in tx.checks,
                purpose=subject.purpose,
                only=subject.only,
                command=subject.command,
            )
            self._live[key] = tx.start(job)
            self.free -= 1
            what = "the merged result" if ticket.stage == "merge" else "the work"
            doing = _PURPOSES.get(subject.purpose, f"Checking {'the base' if subject.commit == subject.base else what}")
            again = " It runs in a new checkout, in case the last one was at fault." * job.afresh
            text = f"{doing} ({subject.commit[:10]}).{again}"
            tx.note("started", text, ticket, job=self._live[key].key)
        return None

    def stop_unwanted(self) -> None:
        for key, job in self._live.items():
            if key not in self._wanted:
                self._tx.stop(job.key)

    def answer_for_failure(self, ticket: Ticket, subject: Subject, base: str, base_tree: str) -> bool:
        """Deal with a ticket whose check did not pass. Returns whether the work was at fault, and has gone back."""
        tx, failure = self._tx, self.result(subject)
        assert failure is not None
        if not (subject.quick and ticket.change.before_tidy):
            if failure.state == "error" and not setup_inputs.are_among(tx.settings, ticket.change.paths):
                questions.ask(tx, ticket, "failed", f"The check could not run. {failure.summary}", failure.log)
                return False
            if not self._base_is_green(ticket, Subject(base, base_tree, base, subject.quick)):
                return False
        # A failure is told once. If the same tree comes back, the check may have failed by chance.
        tx.checks[key_for(tx.settings, subject)] = replace(failure, state="again")
        if ticket.change.before_tidy:
            rework.set_tidy_up_aside(tx, ticket, "it broke the check" if subject.quick else "it broke the full check")
        elif subject.quick or (ticket.stage != "merge" and ticket.work and subject.commit == ticket.work.head):
            rework.send_back(tx, ticket, ticket.change.last_writer or "build", failure.summary, failure.log)
        else:
            ticket.checkout.needs_update = True
            rework.send_back(tx, ticket, "merge", f"Merged with {tx.settings.base}: {failure.summary}", failure.log)
        return True

    def _base_is_green(self, ticket: Ticket, base: Subject) -> bool:
        """Not while it is being checked. A tree that passed on its way to the base is not checked again."""
        tree = key_for(self._tx.settings, replace(base, base=""))
        has_passed = any(key.startswith(tree) and check.state == "passed" for key, check in self._tx.checks.items())
        if has_passed or ticket.approvals.repairs_base == base.commit:
            return True
        if on_base := self.want(ticket, base):
            red_base.park(self._tx, ticket, base.commit, on_base.log)
        return False


def note_pass(tx: Transaction, ticket: Ticket, commit: str, note: str = "") -> None:
    if command_for(tx.settings, quick=False):
        ticket.receipts.check = receipts.issue(tx, ticket, "check", commit=commit, note=note)
    else:
        ticket.receipts.check = receipts.issue(tx, ticket, "check", "not run", commit=commit, note="none is set")


def named(purpose: str) -> str:
    return "The accept command" if purpose == "accept" else "The check"


def forget_failures(tx: Transaction) -> None:
    """A new run or a person's retry is cause to test again: the machine may have been mended."""
    tx.checks = {key: check for key, check in tx.checks.items() if check.state == "passed"}


def finished(tx: Transaction, job: Attempt, result: Result) -> None:
    ticket = tx.find(job.ticket)
    about = {"stage": job.stage, "job": job.key, "purpose": job.purpose, **times_of(result)}
    if result.outcome == "stopped":
        tx.note("ended", "The check was no longer needed.", ticket, **about)
        return
    earlier = tx.checks.pop(job.check, None) or Check("again", tx.now, runs=0)
    check = replace(earlier, at=tx.now, runs=earlier.runs + 1, summary=result.detail, log=result.log)
    if result.outcome == "finished":
        check = replace(check, state="passed", summary=f"{named(job.purpose)} passed.", log="")
        if check.failures:
            tx.note("flaky", "The check failed and then passed on the same tree.", ticket, stage=job.stage)
    elif result.outcome in ("failed", "timeout"):
        # A failure of the base pauses every ticket, so it takes two.
        retries = max(tx.settings.check_retries, 1 if job.commit == job.base else 0)
        retries = 0 if job.purpose not in ("", "accept") else retries  # a failure is what such a run looks for
        check = replace(check, failures=check.failures + 1, state="again" if check.failures < retries else "failed")
    else:
        check = replace(check, state="again" if check.runs - check.failures < tx.settings.attempts else "error")
    tx.checks[job.check] = check
    is_a_verdict = job.purpose in ("", "accept") and job.commit != job.base and check.state in ("passed", "failed")
    tx.note("ended", check.summary, ticket, changed_outcome=check.state == "failed" if is_a_verdict else None, **about)
    if len(tx.checks) > MOST_KEPT:
        del tx.checks[min(tx.checks, key=lambda key: tx.checks[key].at)]
