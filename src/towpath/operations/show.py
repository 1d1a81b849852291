"""One ticket: its text, its receipts and its history."""

from towpath.model.record import Record
from towpath.model.ticket import Answer, State, checkpoint_ref
from towpath.operations import status
from towpath.operations.project import Project
from towpath.operations.status import Spent


class StageReceipt(Record, frozen=True, omit_defaults=False):
    stage: str
    result: str
    commit: str | None = None
    by: str | None = None
    at: float | None = None
    note: str = ""


class Happening(Record, frozen=True, omit_defaults=False):
    at: float
    kind: str
    stage: str
    text: str
    detail: str


class Shown(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    body: str
    state: State
    stage: str
    reason: str | None
    detail: str
    commands: list[str]
    priority: int
    writes: tuple[str, ...]
    after: tuple[str, ...]
    answers: tuple[Answer, ...]
    branch: str | None
    worktree: str | None
    base: str | None
    commit: str | None
    changed: tuple[str, ...]
    checkpoint: str | None
    receipts: list[StageReceipt]
    usage: Spent
    history: list[Happening]


def show(project: Project, name: str) -> Shown:
    ticket, git = project.ticket(name), project.repo.git
    row = next(row for row in status.status(project).tickets if row.id == ticket.id)
    stages = list(project.settings.stages)
    stages.insert(stages.index("build") + 1, "check")
    receipts = [
        StageReceipt(stage, receipt.result, receipt.commit, receipt.by, receipt.at, receipt.note)
        if (receipt := ticket.receipts.get(stage))
        else StageReceipt(stage, "not run")
        for stage in dict.fromkeys((*stages, *ticket.receipts))
    ]
    notes = project.store.history(ticket=ticket.id)
    return Shown(
        id=ticket.id,
        title=ticket.title,
        body=ticket.body,
        state=row.state,
        stage=row.stage,
        reason=row.reason,
        detail=ticket.ask.detail if ticket.ask else "",
        commands=row.commands,
        priority=ticket.priority,
        writes=row.writes,
        after=ticket.after,
        answers=ticket.answers,
        branch=ticket.branch if git.resolve(f"refs/heads/{ticket.branch}") else None,
        worktree=row.worktree,
        base=ticket.work.base if ticket.work else None,
        commit=row.commit,
        changed=ticket.changed,
        checkpoint=checkpoint_ref(ticket.id) if git.resolve(checkpoint_ref(ticket.id)) else None,
        receipts=receipts,
        usage=Spent.of(ticket.usage),
        history=[Happening(note.at, note.kind, note.stage, note.text, note.detail) for _, note in notes],
    )
