"""A ticket's `accept` command: the person's own test, which must pass on the work and on the commit that lands."""

from towpath.core import Ticket, Transaction, checks, questions, receipts, rework
from towpath.core.checks import Checks
from towpath.model import one_line, replace
from towpath.model.evidence import Subject

STEP = "accept command"  # its failures are booked to this, which cannot be the name of a stage


def _run_on(ticket: Ticket, subject: Subject) -> Subject | None:
    """None if there is no command, or it has passed on that tree."""
    command = ticket.request.accept
    is_settled = not command or ticket.evidence.passed_accept == (subject.tree, command)
    return None if is_settled else replace(subject, purpose="accept", command=command)


def due_on_work(ticket: Ticket) -> Subject | None:
    work = ticket.work
    is_due = receipts.is_built(ticket) and not receipts.has_passed_accept(ticket)
    return Subject(work.head, work.tree, work.base) if work and is_due else None


def passes(slots: Checks, ticket: Ticket, subject: Subject) -> bool | None:
    """None until it has run, which it does as soon as a slot allows."""
    if (run := _run_on(ticket, subject)) is None:
        return True
    check = slots.want(ticket, run)
    return check.state == "passed" if check else None


def obstacle(slots: Checks, ticket: Ticket, subject: Subject) -> str:
    run = _run_on(ticket, subject)
    return slots.obstacle(run) if run else ""


def on_work(tx: Transaction, slots: Checks, ticket: Ticket, subject: Subject) -> bool:
    """Returns whether that is settled, one way or the other."""
    command = ticket.request.accept
    if ticket.request.accept_is_proposed:
        text = (
            f"Its accept command is not from you, so it has not been run:  {one_line(command, 300)}  "
            f"Approve it to have it run with your rights, or drop it:  towpath edit {ticket.id} --accept ''"
        )
        questions.ask(tx, ticket, "accept", text, command)
    elif (has_passed := passes(slots, ticket, subject)) is None:
        return False
    elif has_passed:
        ticket.evidence.passed_accept = (subject.tree, command)
    else:
        answer_for_failure(tx, slots, ticket, subject)
    return True


def answer_for_failure(tx: Transaction, slots: Checks, ticket: Ticket, subject: Subject) -> bool:
    """Returns whether the work has gone back. The base is not tried, since the command is meant to fail there."""
    run = _run_on(ticket, subject)
    if run is None or (check := slots.result(run)) is None:
        return False
    if check.state == "error":
        questions.ask(tx, ticket, "failed", f"Its accept command could not run. {check.summary}", check.log)
        return False
    tx.checks[checks.key_for(tx.settings, run)] = replace(check, state="again")
    stage, is_merged = ticket.stage, ticket.work is not None and run.tree != ticket.work.tree
    if ticket.change.before_tidy:
        rework.set_tidy_up_aside(tx, ticket, "it broke the accept command")
    else:
        ticket.checkout.needs_update |= is_merged
        where = f"Merged with {tx.settings.base}: " if is_merged else ""
        rework.send_back(tx, ticket, STEP, f"{where}{check.summary} It is:  {one_line(run.command, 300)}", check.log)
        ticket.stage = stage  # which must be one of `stages`
    return True
