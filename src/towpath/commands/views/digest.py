"""The night at a glance: what needs a person, what landed, riskiest first, the totals and what is left to do."""

import time
from collections import defaultdict

from towpath.commands.project import Project
from towpath.commands.views import diff, follow_ups, status
from towpath.commands.views.diff_files import File
from towpath.commands.views.status import Spent, StatusView
from towpath.core import HistoryEntry, QuestionKind, Ticket, advice, attention, evidence_text
from towpath.core.view import VisibleState
from towpath.model import Record, Usage, count, plain

_NIGHT = 16 * 3600


class Entry(Record, frozen=True, omit_defaults=False):
    """`summary` is the builder's. `tests` is the evidence in a word or two, and `evidence` in a sentence."""

    id: str
    title: str
    state: VisibleState
    added: int
    removed: int
    files: int
    subject: str
    summary: str
    attention: list[str]
    evidence: str | None
    tests: str
    usage: Spent
    commit: str | None
    patch: str | None
    question: QuestionKind | None
    reason: str | None
    detail: str
    commands: list[str]
    actions: tuple[str, ...]
    choices: tuple[str, ...]
    is_read: bool


class Totals(Record, frozen=True, omit_defaults=False):
    """`usage` is all that was spent since then, on any ticket. The lines are those that landed."""

    landed: int
    needs_person: int
    reverted: int
    answered: int
    open: int
    added: int
    removed: int
    usage: Spent


class Chore(Record, frozen=True, omit_defaults=False):
    text: str
    command: str | None = None


class Digest(Record, frozen=True, omit_defaults=False):
    since: float
    base: str
    tickets: list[Entry]
    totals: Totals
    follow_ups: list[follow_ups.Proposed]
    to_do: list[Chore]


def last_night(project: Project) -> float:
    """The 16 hours up to the latest landing, and all of the run that made it, so that a second run hides nothing."""
    for number, landing in project.store.latest(1, kinds=["landed"]):
        starts = (note.at for at, note in project.store.history(kinds=["run_started"]) if at < number)
        return min(max(starts, default=landing.at), landing.at - _NIGHT)
    return time.time() - _NIGHT


def digest(project: Project, since: float | None = None, view: StatusView | None = None) -> Digest:
    is_chosen, view = since is not None, view or StatusView.of(project)
    since = last_night(project) if since is None else since
    groups = view.by_state()
    closed = {
        state: [ticket for ticket in groups[state] if (ticket.closed_at or 0) >= since]
        for state in ("landed", "reverted", "answered")
    }
    tickets = [*groups["needs_person"], *(ticket for group in closed.values() for ticket in group)]
    files, notes = diff.sizes(project, tickets), defaultdict(list)
    for _, note in project.store.history(kinds=attention.HISTORY):
        notes[note.ticket].append(note)
    weighed = [
        _weighed(project, view, ticket, row, files[ticket.id], notes[ticket.id])
        for ticket, row in zip(tickets, view.rows(tickets), strict=True)
    ]
    riskiest = sorted(weighed, key=lambda pair: (-pair[0], -pair[1].added - pair[1].removed))
    landed = [entry for _, entry in riskiest if entry.state == "landed"]
    asking, ended = (
        [e for _, e in weighed if e.state in each] for each in (["needs_person"], ["reverted", "answered"])
    )
    night = [note for _, note in project.store.history(kinds=["ended", "run_started"]) if note.at >= since]
    spent = (note.usage for note in night if note.usage)
    if not is_chosen:  # a time at which nothing happened would only puzzle
        closings = (ticket.closed_at or since for tickets in closed.values() for ticket in tickets)
        since = min((*(note.at for note in night), *closings), default=since)
    totals = Totals(
        len(landed),
        len(asking),
        len(closed["reverted"]),
        len(closed["answered"]),
        len(view.state.tickets) - len(asking),
        sum(entry.added for entry in landed),
        sum(entry.removed for entry in landed),
        Spent.of(sum(spent, Usage())),
    )
    proposed = follow_ups.proposed(project, view.state.every_ticket())
    return Digest(
        since, view.settings.base, [*asking, *landed, *ended], totals, proposed, _to_do(project, view, totals)
    )


def _weighed(
    project: Project, view: StatusView, ticket: Ticket, row: status.Row, files: list[File], notes: list[HistoryEntry]
) -> tuple[int, Entry]:
    def safe(words: str) -> str:
        return plain(project.masked(ticket, words))

    added, removed, question = sum(file.added for file in files), sum(file.removed for file in files), ticket.question
    reasons = attention.reasons(ticket, view.settings, notes, added + removed, len(files)) if files else []
    evidence, is_words = (
        evidence_text.current(ticket, view.settings),
        question and question.kind in ("no_change", "blocked"),
    )
    entry = Entry(
        id=ticket.id,
        title=ticket.title,
        state=row.state,
        added=added,
        removed=removed,
        files=len(files),
        subject=safe(ticket.words[0]),
        summary=safe(ticket.change.summary or ("" if ticket.landing else ticket.change.reply)),
        attention=[safe(reason.text) for reason in reasons],
        evidence=evidence_text.headline(evidence) if ticket.patch else None,
        tests=evidence_text.in_a_word(evidence) if ticket.patch else "",
        usage=Spent.of(ticket.spend.usage),
        commit=row.commit,
        patch=ticket.patch or None,
        question=question.kind if question else None,
        reason=row.reason and safe(row.reason),
        detail=safe(question.detail) if question and is_words else "",
        commands=row.commands,
        actions=row.actions,
        choices=advice.choices_for(ticket),
        is_read=ticket.read == ticket.version,
    )
    return sum(reason.weight for reason in reasons), entry


def _to_do(project: Project, view: StatusView, totals: Totals) -> list[Chore]:
    chores = [Chore(plain(text)) for text in (*view.alerts, *view.notices)]
    if totals.open and (spent := view.state.shared.run.spent_budget):
        chores.append(Chore(spent))
    if totals.open and not view.engine.running:
        chores.append(Chore(f"No engine is running, with {count(totals.open, 'ticket')} still to do.", "towpath run"))
    if ahead := status.ahead(project, view.settings):
        chores.append(
            Chore(f"{ahead.base} is {count(ahead.commits, 'commit')} ahead of {ahead.remote}.", ahead.command)
        )
    return chores
