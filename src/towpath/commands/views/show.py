"""One ticket: its text, its receipts and its history."""

from towpath.commands.project import Project
from towpath.commands.views import diff, status
from towpath.commands.views.evidence import ShownEvidence, shown_evidence
from towpath.commands.views.follow_ups import Proposed, proposed
from towpath.commands.views.status import Spent
from towpath.core import HistoryEntry, QuestionKind, Ticket, advice
from towpath.core.user_actions import REJECTED
from towpath.model import Record, checkpoint_ref, plain, replace
from towpath.model.work import Answer

_MOST_CHECKPOINTS = 20


class StageReceipt(Record, frozen=True, omit_defaults=False):
    stage: str
    result: str
    commit: str | None = None
    by: str | None = None
    at: float | None = None
    note: str = ""
    has_run: bool = True  # `result` is "not run" until the stage has passed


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


class Shown(status.Overview, frozen=True, omit_defaults=False):
    body: str
    detail: str
    answers: tuple[Answer, ...]
    branch: str | None
    base: str | None
    changed: tuple[str, ...]
    checkpoint: str | None
    receipts: list[StageReceipt]
    usage: Spent
    history: list[Happening]
    question: QuestionKind | None
    patch: str | None
    findings: list[Finding]
    checkpoints: list[Checkpoint]
    pushed: str | None
    pushed_at: float | None
    choices: tuple[str, ...]
    step: str | None
    accept: str | None
    refactor: bool
    evidence: ShownEvidence
    subject: str | None
    summary: str
    reply: str
    diffstat: diff.Diff
    follow_ups: list[Proposed]
    is_read: bool
    follows: str | None
    reverted_by: str | None


def show(project: Project, name: str) -> Shown:
    ticket, git = project.ticket(name), project.repo.git
    view = status.StatusView.of(project)
    row = status.with_worktree(project, view.rows([ticket])[0])
    stages = list(project.settings.stages)
    stages.insert(stages.index("build") + 1, "check")
    given = ticket.receipts.by_name()
    notes = [note for _, note in project.store.history(ticket=ticket.id)]
    begun = (note for note in notes if note.kind in ("started", "failed"))
    started = {"check" if note.job.endswith("-check") else note.stage for note in begun}
    receipts = {stage: StageReceipt(stage, "not run", has_run=stage in started) for stage in stages}
    receipts |= {name: StageReceipt(name, r.result, r.commit, r.by, r.at, r.note) for name, r in given.items()}
    checkpoints = _checkpoints(project, ticket)
    change = ticket.change

    def safe(words: str) -> str:
        return plain(project.masked(ticket, words))

    notes = [replace(note, text=safe(note.text), detail=safe(note.detail)) for note in notes]
    return Shown(
        **{name: getattr(row, name) for name in status.Overview.__struct_fields__},
        body=plain(ticket.text),
        detail=safe(ticket.question.detail) if ticket.question else "",
        answers=tuple(each for each in ticket.brief.answers if each.question),
        branch=ticket.branch if git.resolve(f"refs/heads/{ticket.branch}") else None,
        base=ticket.work.base if ticket.work else None,
        changed=ticket.change.paths,
        checkpoint=checkpoint_ref(ticket.id) if checkpoints else None,
        receipts=list(receipts.values()),
        usage=Spent.of(ticket.spend.usage),
        history=[Happening(note.at, note.kind, note.stage, note.text, note.detail) for note in notes],
        question=ticket.question.kind if ticket.question else None,
        patch=ticket.patch or None,
        findings=_findings(ticket, notes),
        checkpoints=checkpoints,
        pushed=ticket.backup.ref or None,
        pushed_at=ticket.backup.pushed_at or None,
        choices=advice.choices_for(ticket),
        step=view.step(ticket),
        accept=plain(ticket.request.accept) or None,
        refactor=ticket.request.refactor,
        evidence=shown_evidence(ticket, project.settings),
        subject=safe(change.subject) or None,
        summary=safe(change.summary),
        reply="" if change.reply == change.summary else safe(change.reply),
        diffstat=diff.diff(project, ticket.id, extent="stat"),
        follow_ups=proposed(project, [ticket]),
        is_read=ticket.read == ticket.version,
        follows=ticket.request.follows or None,
        reverted_by=ticket.reverted_by or None,
    )


def _findings(ticket: Ticket, notes: list[HistoryEntry]) -> list[Finding]:
    found = [note for note in notes if note.kind in ("failed", "rejected", "conflict")]
    is_unanswered = not ticket.closed and bool(ticket.change.feedback or ticket.change.repair or ticket.question)
    if found and (receipt := ticket.receipts.by_name().get(found[-1].stage)) and receipt.at > found[-1].at:
        is_unanswered = False
    findings = [
        Finding(
            note.at,
            note.stage,
            note.text.removeprefix(f"{REJECTED} "),
            note.detail,
            is_unanswered and note is found[-1],
        )
        for note in found
    ]
    if ticket.question and ticket.question.kind == "secret":
        findings.append(
            Finding(notes[-1].at, ticket.stage, plain(ticket.question.text), plain(ticket.question.detail), True)
        )
    return findings


def _checkpoints(project: Project, ticket: Ticket) -> list[Checkpoint]:
    """The newest first. One that was fetched may have no reflog."""
    git, ref = project.repo.git, checkpoint_ref(ticket.id)
    if not (newest := git.out("for-each-ref", "--format=%(objectname) %(committerdate:unix)", ref)):
        return []
    earlier = git.out("log", "-g", "--no-show-signature", f"-{_MOST_CHECKPOINTS}", "--format=%H %ct", ref, "--")
    lines = dict.fromkeys((newest, *earlier.splitlines()))
    return [Checkpoint(commit, float(at)) for commit, at in map(str.split, lines)]
