"""Faults to put into the core on purpose. Each replaces one named function or table entry, and breaks one promise."""

from collections.abc import Callable
from copy import copy
from typing import NamedTuple

from towpath.commands.done import ticket_questions
from towpath.core import (
    accept,
    accounts,
    attempt_results,
    backups,
    blockers,
    budgets,
    closing,
    concerns,
    events,
    follow_ups,
    landing,
    ownership,
    path_locks,
    questions,
    receipts,
    red_base,
    reverts,
    rework,
    scheduler,
    skipping,
    step,
    view,
)
from towpath.core.backoff import Backoff
from towpath.core.jobs import Land, Landing, Publish
from towpath.core.landing import candidates, ci, merge_queue, reconcile
from towpath.core.obstacles import Obstacles
from towpath.core.stages import KINDS, wait, write
from towpath.core.status import InMergeQueue, NeedsPerson, TakenOver
from towpath.core.ticket import Ticket
from towpath.core.transaction import Transaction
from towpath.model.record import replace
from towpath.unsaved import reclaiming, verdict


class Fault(NamedTuple):
    """`wrong` is called in place of `name` in `owner`, and is given the real one first."""

    owner: object
    name: object
    wrong: Callable

    def put_in(self, monkeypatch):
        is_table = isinstance(self.owner, dict)
        real = self.owner[self.name] if is_table else getattr(self.owner, self.name)
        if isinstance(real, tuple):  # a kind of stage, of which `wrong` makes another
            mutated = self.wrong(real)
        else:

            def mutated(*args, **more):
                return self.wrong(real, *args, **more)

        (monkeypatch.setitem if is_table else monkeypatch.setattr)(self.owner, self.name, mutated)


def _always(answer):
    return lambda *_, **__: answer


def _adopt_in_place(real, tx, adoption):
    queued = {ticket.id: entry for ticket, entry in tx.queue()}
    real(tx, adoption)
    for name in queued.keys() & adoption.drafts.keys():
        tx.find(name).status = InMergeQueue(queued[name].place)


def _trust_the_adopted(real, ticket, settings):
    return real(ticket, settings) or (ticket.backup.epoch > 0 and isinstance(ticket.status, InMergeQueue))


def _overlook_a_new_base(real, tx):
    if all(ticket.claim.base in ("", tx.settings.base) for ticket, _ in tx.queue()):
        real(tx)


def _unpark_takeovers_too(real, tx, **more):
    real(tx, **more)
    for ticket in tx.begun():
        if isinstance(ticket.status, TakenOver):
            questions.resume(tx, ticket)


def _ask_only_the_newest(real, tx, ticket, *args, **more):
    real(tx, ticket, *args, **more)
    if isinstance(ticket.status, NeedsPerson):
        ticket.status = NeedsPerson(ticket.status.questions[:1])


def _every_receipt_is_of_one_patch(real, ticket, facts, settings, names):
    given = ticket.receipts.by_name()
    is_outdated = any(name in given and given[name].patch != ticket.patch for name in names)
    return real(ticket, replace(facts, moved_on=is_outdated), settings, names)


def _forget_the_draft(real, tx, ticket, *args):
    real(tx, ticket, *args)
    ticket.change.is_draft = False


def _forget_the_failed_push(real, tx, *args):
    real(tx, *args)
    tx.shared.push_due = False


def _hide_the_failed_push(real, tx, *args):
    real(tx, *args)
    tx.shared.pushes = replace(tx.shared.pushes, error="") if tx.shared.pushes.failures else Backoff()


def _clean_up_at_once(real, tx):
    for ticket in map(tx.find, tx.shared.awaiting_cleanup):
        ticket.job = ""
    real(tx)


def _unknown_is_converged(real, *args, **more):
    found = real(*args, **more)
    return replace(found, verdict="converged") if found.verdict == "unknown" else found


def _approve_unasked(kind):
    def approve(tx, ticket, name):
        receipts.give(tx, ticket, name)
        tx.wake(tx.now)

    return kind._replace(before_start=approve)


def _ignore_the_report(kind, **said):
    def on_result(tx, ticket, job, result):
        kind.on_result(tx, ticket, job, replace(result, report=replace(result.report, **said)))

    return kind._replace(on_result=on_result)


def _accept_unread(kind):
    def on_result(tx, ticket, job, result):
        accepted = {concern.id: "Fine." for concern in job.concerns}
        kind.on_result(tx, ticket, job, replace(result, report=replace(result.report, accepted=accepted)))

    return kind._replace(on_result=on_result)


def _trust_old_evidence(real, ticket, settings):
    return ticket.evidence.result or real(ticket, settings)


def _is_merged(ticket, subject):
    return subject.commit != ticket.work.head


def _see_no_secret(real, tx, ticket, candidate):
    return real(tx, ticket, replace(candidate, outcome="built") if candidate.outcome == "refused" else candidate)


def _as_if_unreviewed(ticket):
    return replace(ticket, spend=replace(ticket.spend, starts={}), change=replace(ticket.change, feedback=None))


def _with_slots(change):
    def start(real, obstacles, tx, checks):
        real(obstacles, tx, checks)
        obstacles._settings = replace(tx.settings, slots=change(tx.settings.slots))

    return start


# By name: the promise that must catch it, then its faults. The first five were once real.
MUTANTS = {
    "an adopted draft keeps its place in the queue": (
        "queued_implies_may_land",
        Fault(step._ON_EVENT, events.Adopt, _adopt_in_place),
        Fault(receipts, "may_land", _trust_the_adopted),  # or it would be turned back
    ),
    "unparking ends a takeover": ("nothing_starts_on_a_held_ticket", Fault(red_base, "unpark", _unpark_takeovers_too)),
    "the check's base is the candidate ahead": (
        "no_failing_work_lands",
        Fault(candidates, "subject", lambda real, entry: replace(real(entry), base=entry.parent)),
    ),
    "a ticket stays queued when the base changes": (
        "queued_implies_may_land",
        Fault(landing, "turn_back_unfit", _overlook_a_new_base),
    ),
    "done wants a review before the build to be of the last patch": (
        "done_agrees_with_a_proper_landing",
        Fault(ticket_questions, "_by_receipts", _every_receipt_is_of_one_patch),
    ),
    "nothing is turned back from the queue": (
        "queued_implies_may_land",
        Fault(landing, "turn_back_unfit", _always(None)),
    ),
    "an answer frees nothing": ("progress", Fault(questions, "resume", _always(None))),
    "a step edits the tickets that it was given": (
        "step_changes_only_its_copy",
        Fault(Ticket, "copied", lambda _, ticket: copy(ticket)),
    ),
    "a question replaces the others": ("no_question_is_lost", Fault(questions, "ask", _ask_only_the_newest)),
    "budgets hold nothing back": ("no_agent_starts_past_a_budget", Fault(budgets, "obstacle", _always(None))),
    "new work is not pushed": ("nothing_is_lost", Fault(backups, "something_changed", _always(None))),
    "a failed push is not tried again": (
        "nothing_is_lost",
        Fault(step._ON_RESULT, Publish, _forget_the_failed_push),
    ),
    "a draft is forgotten": ("nothing_is_lost", Fault(attempt_results, "_book", _forget_the_draft)),
    "a worker's unsent work is forgotten": ("nothing_is_lost", Fault(attempt_results, "note_worker", _always(None))),
    "uncommitted files do not keep a worktree": (
        "nothing_is_removed_unread",
        Fault(reclaiming, "why_files_stay", lambda real, files: real(replace(files, untracked=()))),
    ),
    "an unreadable worktree is removed": (
        "nothing_is_removed_unread",
        Fault(reclaiming, "why_files_stay", lambda real, files: real(replace(files, problem=""))),
    ),
    "clean-up does not wait for the agent": (
        "nothing_is_removed_unread",
        Fault(closing, "clean_up", _clean_up_at_once),
    ),
    "unknown counts as converged": ("the_verdict_is_true", Fault(verdict, "conclude", _unknown_is_converged)),
    "a failed push is kept quiet": (
        "the_verdict_is_true",
        Fault(step._ON_RESULT, Publish, _hide_the_failed_push),
    ),
    "a usage limit is ignored": ("no_model_waits", Fault(accounts, "outage_of", _always(None))),
    "blocked answers are not counted": (
        "no_model_waits",
        Fault(wait, "judge", lambda real, answer, _, **more: real(answer, 0, **more)),
    ),
    "the engine approves for the person": ("queued_implies_may_land", Fault(KINDS, "approval", _approve_unasked)),
    "a builder's word counts as work": ("done_is_read_from_git", Fault(write, "_is_progress", _always(True))),
    "a landing is taken on trust": (
        "done_is_read_from_git",
        Fault(step._ON_RESULT, Land, lambda real, tx, job, _: real(tx, job, Landing("landed", job.commit))),
    ),
    "a busy ticket is started again": (
        "every_agent_has_its_own_checkout",
        Fault(scheduler, "is_schedulable", lambda real, ticket: real(replace(ticket, job=""))),
    ),
    "a reviewer works in the builder's worktree": (
        "every_agent_has_its_own_checkout",
        Fault(KINDS, "review", lambda kind: kind._replace(role="write")),
    ),
    "only one slot is used": ("no_slot_idles_without_a_reason", Fault(Obstacles, "__init__", _with_slots(lambda _: 1))),
    "a slot too many is used": (
        "no_slot_idles_without_a_reason",
        Fault(Obstacles, "__init__", _with_slots(lambda slots: slots + 1)),
    ),
    "no reason is given": ("no_slot_idles_without_a_reason", Fault(view, "_obstacle", _always(None))),
    "an append-only file is locked": (
        "no_slot_idles_without_a_reason",
        Fault(path_locks, "_contested", lambda real, writes, changed, _: real(writes, changed, ())),
    ),
    "only equal patterns overlap": (
        "overlaps_take_turns",
        Fault(path_locks.globs, "overlap", lambda _, one, other: one == other),
    ),
    "an untested candidate lands": ("only_the_tested_lands", Fault(merge_queue, "_passed", _always(True))),
    "a pull request's CI is always green": (
        "only_the_tested_lands",
        Fault(ci, "state_of", _always(ci.CiState("green", ""))),
    ),
    "a landing is not called off": (
        "only_what_may_land_lands",
        Fault(Transaction, "jobs_of", _always([])),
    ),
    "the scanner is not heeded": ("no_secret_lands", Fault(candidates, "is_unfit", _see_no_secret)),
    "an author is its own arm": (
        "queued_implies_may_land",
        Fault(
            accounts,
            "eligible",
            lambda _, settings, __, stage: accounts.stand_ins(settings, settings.stage[stage].agent),
        ),
    ),
    "every review passes": (
        "queued_implies_may_land",
        Fault(KINDS, "review", lambda kind: _ignore_the_report(kind, verdict="pass")),
    ),
    "a survey corrects nothing": ("the_tracker_agrees_with_git", Fault(reconcile, "correct_tickets", _always(None))),
    "the brief's questions are dropped": (
        "questions_are_settled_and_rounds_are_bounded",
        Fault(KINDS, "brief", lambda kind: _ignore_the_report(kind, questions=())),
    ),
    "a pass counts without accepting the concerns": (
        "queued_implies_may_land",
        Fault(KINDS, "review", _accept_unread),
    ),
    "concerns stop nothing where there is no review": (
        "queued_implies_may_land",
        Fault(concerns, "unaccepted", _always([])),
    ),
    "evidence holds for any patch": ("queued_implies_may_land", Fault(concerns, "evidence_of", _trust_old_evidence)),
    "the accept command is run on the work alone": (
        "only_the_tested_lands",
        Fault(
            accept,
            "passes",
            lambda real, slots, ticket, subject: _is_merged(ticket, subject) or real(slots, ticket, subject),
        ),
    ),
    "an adopted accept command is the person's": (
        "only_the_persons_commands_run",
        Fault(ownership, "proposed", lambda _, request: request),
    ),
    "attempts side by side each get the whole remainder": (
        "no_agent_starts_past_a_budget",
        Fault(budgets, "_share", _always(None)),
    ),
    "a finding is dodged by a smaller change": (
        "queued_implies_may_land",
        Fault(skipping, "reason", lambda real, ticket, *args: real(_as_if_unreviewed(ticket), *args)),
    ),
    "a revert is reviewed": (
        "a_revert_frees_nobody_and_starts_no_model",
        Fault(skipping, "reason", _always("")),
    ),
    "a reverted ticket frees those behind it": (
        "a_revert_frees_nobody_and_starts_no_model",
        Fault(blockers, "frees", lambda _, tickets, name: name in tickets.closed),
        Fault(blockers, "dead", _always(None)),
    ),
    "a revert is not recorded": ("the_tracker_agrees_with_git", Fault(reverts, "undone", _always(None))),
    "words that come too late are dropped": ("what_is_told_is_heard", Fault(follow_ups, "of_words", _always(None))),
    "failures are not counted": ("questions_are_settled_and_rounds_are_bounded", Fault(rework, "failures", _always(0))),
}
