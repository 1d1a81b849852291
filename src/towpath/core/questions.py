"""Asking a person, and going on once they have answered. A ticket may have several questions, one of each kind."""

from collections.abc import Collection

from towpath.core import QuestionKind, Ticket, Transaction
from towpath.core.lifecycle import Move, move, proceed
from towpath.core.status import Active, Backlog, NeedsPerson, OpenQuestion, TakenOver
from towpath.model import one_line, replace

_LONGEST_QUOTE = 300
# Nothing would bring these up again, so only an answer to that very question settles one. The rest come back.
LASTING: tuple[QuestionKind, ...] = ("taken", "secret", "trespass", "questions", "blocker")
# The engine withdraws these by itself, and asks again if need be.
_PASSING: tuple[QuestionKind, ...] = ("merge", "account")


def standing(ticket: Ticket) -> tuple[OpenQuestion, ...]:
    return ticket.status.questions if isinstance(ticket.status, NeedsPerson | TakenOver) else ()


def has(ticket: Ticket, kind: QuestionKind) -> bool:
    return any(question.kind == kind for question in standing(ticket))


def ask(tx: Transaction, ticket: Ticket, kind: QuestionKind, text: str, detail: str = "", *, stage: str = "") -> None:
    """The newest is shown first, but none before the news that another clone has the ticket."""
    ticket.stage = stage or ticket.stage
    earlier = (question for question in standing(ticket) if question.kind not in (kind, *_PASSING))
    asked = (OpenQuestion(kind, ticket.stage, text, detail, tx.now), *earlier)
    status = TakenOver if isinstance(ticket.status, TakenOver) else NeedsPerson
    move(tx, ticket, Move.ASK, status(tuple(sorted(asked, key=lambda question: question.kind != "taken"))))
    tx.note("needs_person", text, ticket, detail=detail)


def ask_in_brief(tx: Transaction, ticket: Ticket, kind: QuestionKind, opening: str, words: str) -> None:
    """For an agent's own words, which may be pages long. Then the detail has them whole."""
    line = one_line(words, _LONGEST_QUOTE)
    ask(tx, ticket, kind, f"{opening} {line}", "" if line == words else words)


def reword(tx: Transaction, ticket: Ticket, kind: QuestionKind, text: str) -> None:
    """Make the question that was just asked into a more exact one."""
    shown, *others = standing(ticket)
    move(tx, ticket, Move.NEXT_QUESTION, NeedsPerson((replace(shown, kind=kind, text=text), *others)))


def release_paths(ticket: Ticket) -> None:
    """Others may land in them meanwhile, so the work is brought up to date afterwards."""
    ticket.claim.holds_paths = False
    ticket.checkout.needs_update = ticket.work is not None


def resume(tx: Transaction, ticket: Ticket, settled: Collection[str] = ()) -> None:
    """The person may have edited the worktree, and others may have taken its paths: both are read again."""
    release_paths(ticket)
    if not isinstance(ticket.status, NeedsPerson | TakenOver):
        proceed(tx, ticket)
    elif left := tuple(question for question in standing(ticket) if question.kind not in settled):
        move(tx, ticket, Move.NEXT_QUESTION, NeedsPerson(left))
        tx.note("needs_person", left[0].text, ticket, detail=left[0].detail)
    elif ticket.claim.started_at is None:
        move(tx, ticket, Move.RESET, Backlog())
    else:
        move(tx, ticket, Move.RESUME, Active())


def withdraw(tx: Transaction, ticket: Ticket, kind: QuestionKind) -> None:
    """A ticket that a person has taken over stays theirs."""
    if isinstance(ticket.status, TakenOver):
        move(tx, ticket, Move.ASK, TakenOver(tuple(each for each in standing(ticket) if each.kind != kind)))
    elif has(ticket, kind):
        resume(tx, ticket, [kind])
