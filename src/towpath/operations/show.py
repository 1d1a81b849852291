"""One ticket: its text, its receipts and its history."""

from towpath.model.record import Record
from towpath.model.text import plain
from towpath.model.ticket import Answer, AskKind, State, Ticket, checkpoint_ref
from towpath.model.world import Note
from towpath.operations import status
from towpath.operations.project import Project
from towpath.operations.status import Spent
from towpath.rules import decisions

_MOST_CHECKPOINTS = 20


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


class Finding(Record, frozen=True, omit_defaults=False):
    """A fault that a review, a check, the scanner or a person found. It is `open` until the work has answered it."""

    at: float
    stage: str
    summary: str
    detail: str
    open: bool


class Checkpoint(Record, frozen=True, omit_defaults=False):
    commit: str
    at: float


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
    question: AskKind | None
    actions: tuple[str, ...]
    patch: str | None
    doing: str | None
    since: float | None
    attempt: str | None
    findings: list[Finding]
    checkpoints: list[Checkpoint]
    pushed: str | None
    pushed_at: float | None
    pull_request: str | None
    issue: str | None
    choices: tuple[str, ...]
    step: str | None


def show(project: Project, name: str) -> Shown:
    ticket, git = project.ticket(name), project.repo.git
    scene = status.Scene.of(project)
    row = status.with_worktree(project, scene.rows([ticket])[0])
    stages = list(project.settings.stages)
    stages.insert(stages.index("build") + 1, "check")
    receipts = [
        StageReceipt(stage, receipt.result, receipt.commit, receipt.by, receipt.at, receipt.note)
        if (receipt := ticket.receipts.get(stage))
        else StageReceipt(stage, "not run")
        for stage in dict.fromkeys((*stages, *ticket.receipts))
    ]
    notes = [note for _, note in project.store.history(ticket=ticket.id)]
    checkpoints = _checkpoints(project, ticket)
    return Shown(
        id=ticket.id,
        title=ticket.title,
        body=plain(ticket.body),
        state=row.state,
        stage=row.stage,
        reason=row.reason,
        detail=plain(ticket.ask.detail) if ticket.ask else "",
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
        checkpoint=checkpoint_ref(ticket.id) if checkpoints else None,
        receipts=receipts,
        usage=Spent.of(ticket.usage),
        history=[Happening(note.at, note.kind, note.stage, plain(note.text), plain(note.detail)) for note in notes],
        question=ticket.ask.kind if ticket.ask else None,
        actions=row.actions,
        patch=ticket.patch or None,
        doing=row.doing,
        since=row.since,
        attempt=row.attempt,
        findings=_findings(ticket, notes),
        checkpoints=checkpoints,
        pushed=ticket.pushed or None,
        pushed_at=ticket.pushed_at or None,
        pull_request=row.pull_request,
        issue=row.issue,
        choices=decisions.choices_for(ticket),
        step=scene.step(ticket),
    )


def _findings(ticket: Ticket, notes: list[Note]) -> list[Finding]:
    found = [note for note in notes if note.kind in ("failed", "rejected", "conflict")]
    is_unanswered = not ticket.closed and bool(ticket.feedback or ticket.repair or ticket.ask)
    if found and (receipt := ticket.receipts.get(found[-1].stage)) and receipt.at > found[-1].at:
        is_unanswered = False
    findings = [
        Finding(note.at, note.stage, plain(note.text), plain(note.detail), is_unanswered and note is found[-1])
        for note in found
    ]
    if ticket.ask and ticket.ask.kind == "secret":
        findings.append(Finding(notes[-1].at, ticket.stage, plain(ticket.ask.text), plain(ticket.ask.detail), True))
    return findings


def _checkpoints(project: Project, ticket: Ticket) -> list[Checkpoint]:
    """The newest first. One that was fetched may have no reflog."""
    git, ref = project.repo.git, checkpoint_ref(ticket.id)
    if not (newest := git.out("for-each-ref", "--format=%(objectname) %(committerdate:unix)", ref)):
        return []
    earlier = git.out("log", "-g", "--no-show-signature", f"-{_MOST_CHECKPOINTS}", "--format=%H %ct", ref, "--")
    lines = dict.fromkeys((newest, *earlier.splitlines()))
    return [Checkpoint(commit, float(at)) for commit, at in map(str.split, lines)]
