"""Whether work is done: ten questions, each answered from git's facts and the receipts. Silence is never a pass."""

from collections.abc import Callable, Collection, Sequence
from typing import Literal

from towpath.commands.done import ticket_questions
from towpath.commands.done.ticket_questions import Answer, AnswerStatus, Facts
from towpath.core import Ticket
from towpath.model import Record, Settings, count, listed, replace
from towpath.unsaved.records import Convergence, Holding

Verdict = Literal["done", "not_done", "unknown"]
EXIT_STATUS: dict[Verdict, int] = {"done": 0, "not_done": 1, "unknown": 3}
NAMES = (
    *("implemented", "tested", "reviewed", "armed", "committed"),
    *("pushed", "ci", "integrated", "tracker-agrees", "no-stale-topology"),
)
_FROM_RECEIPTS = ("implemented", "tested", "reviewed", "armed")
_MOST_NAMED = 10


class Question(Record, frozen=True, omit_defaults=False):
    name: str
    status: AnswerStatus
    evidence: str
    remedy: str


class Done(Record, frozen=True, omit_defaults=False):
    verdict: Verdict
    questions: list[Question]
    ticket: str | None = None
    as_of: str = ""
    notes: tuple[str, ...] = ()


def _verdict(questions: Sequence[Question]) -> Verdict:
    statuses = {question.status for question in questions}
    return "not_done" if "fail" in statuses else "unknown" if "unknown" in statuses else "done"


def narrowed(done: Done, names: Collection[str]) -> Done:
    questions = [question for question in done.questions if question.name in names]
    return replace(done, verdict=_verdict(questions), questions=questions)


def _conclude(answers: dict[str, Answer], held: Convergence, ticket: str | None = None) -> Done:
    questions = [Question(name, *answers[name]) for name in NAMES]
    return Done(_verdict(questions), questions, ticket, held.as_of, held.notes)


def _lines(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MOST_NAMED:,} more"] if len(lines) > _MOST_NAMED else []
    return "\n".join([*lines[:_MOST_NAMED], *more])


def _remedies(remedies: Sequence[str]) -> str:
    return "\n".join(list(dict.fromkeys(filter(None, remedies)))[:_MOST_NAMED])


def _of_holdings(held: Convergence, fails: Callable[[Holding], bool], all_is_well: str) -> Answer:
    """A clean worktree is not named beside the branch that it follows."""
    identities = {holding.identity for holding in held.holdings}
    own = [holding for holding in held.holdings if holding.follows not in identities]
    failing = [holding for holding in own if fails(holding)]
    named = failing + [holding for holding in own if holding.disposition == "unknown"]
    if not named:
        return Answer("pass", all_is_well)
    evidence = _lines([f"{holding.kind} {holding.identity}: {holding.evidence}" for holding in named])
    return Answer("fail" if failing else "unknown", evidence, _remedies([holding.remedy for holding in named]))


def _from_convergence(held: Convergence) -> dict[str, Answer]:
    converged = "No work exists only on this disk."
    return {
        "committed": _of_holdings(
            held, lambda h: h.disposition == "uncommitted", "No worktree has changes that are saved nowhere."
        ),
        "pushed": _of_holdings(held, lambda h: h.disposition == "local_only", "Every commit's work is on a remote."),
        "no-stale-topology": _of_holdings(held, lambda h: h.disposition in ("uncommitted", "local_only"), converged),
    }


def of_ticket(ticket: Ticket, facts: Facts, settings: Settings, held: Convergence) -> Done:
    """`held` is the verdict on this ticket's holdings alone."""
    answers = {name: ask(ticket, facts, settings) for name, ask in ticket_questions.QUESTIONS.items()}
    if ticket.closed == "answered":
        answers = dict.fromkeys(answers, Answer("exempt", "A person agreed that it needs no change."))
    answers |= _from_convergence(held)
    for name in ("committed", "pushed"):
        if answers[name].status == "pass" and not (facts.has_change or facts.on_base):
            answers[name] = Answer("exempt", "It has no work to save.")
    return _conclude(answers, held, ticket.id)


def _combined(name: str, answers: Sequence[tuple[Ticket, Answer]]) -> Answer:
    # Nothing can give a landed ticket a receipt. It is named, but must not fail the repository for ever.
    beyond_help = [t.id for t, a in answers if t.closed and name in _FROM_RECEIPTS and a.status in ("fail", "unknown")]
    wrong = [(t, a) for t, a in answers if a.status in ("fail", "unknown") and t.id not in beyond_help]
    if wrong:
        status: AnswerStatus = "fail" if any(answer.status == "fail" for _, answer in wrong) else "unknown"
        evidence = _lines([f"{ticket.id}: {answer.evidence}" for ticket, answer in wrong])
        return Answer(status, evidence, _remedies([answer.remedy for _, answer in wrong]))
    if beyond_help:
        return Answer("exempt", f"Landed without it: {listed(beyond_help)}.", f"towpath done {beyond_help[-1]}")
    if passed := [ticket.id for ticket, answer in answers if answer.status == "pass"]:
        return Answer("pass", f"True of {count(len(passed), 'ticket')}: {listed(passed)}.")
    return answers[0][1] if answers else Answer("exempt", "There is no ticket to ask it of.")


def of_repository(
    tickets: Sequence[tuple[Ticket, Facts]], settings: Settings, held: Convergence, unreadable: str = ""
) -> Done:
    """`unreadable` says why the tickets are not known."""
    answers = dict.fromkeys(ticket_questions.QUESTIONS, Answer("unknown", unreadable, "towpath doctor"))
    for name, ask in () if unreadable else ticket_questions.QUESTIONS.items():
        answers[name] = _combined(name, [(ticket, ask(ticket, facts, settings)) for ticket, facts in tickets])
    return _conclude(answers | _from_convergence(held), held)
