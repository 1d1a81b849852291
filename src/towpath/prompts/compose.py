"""Fills the templates. A file of the same name in `.towpath/prompts/` of the person's checkout overrides one."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from string import Template
from typing import NamedTuple

from towpath.core import Attempt, State, Ticket, checks, concerns, evidence_text
from towpath.model import Settings, UserError, globs, listed, plain, text_of
from towpath.model.settings import DEFAULT_STAGES, PROMPTS_FOLDER
from towpath.system.files import read_text

_REVIEW_SHAPE = (
    '{"verdict": "pass" or "fail", "findings": [{"text": "…", "path": "…", "kind": "defect"}], '
    '"follow_ups": [{"title": "…", "body": "…"}], "summary": "one line"}'
)
_ACCEPTED = '"accepted": [{"id": "…", "why": "…"}], '
_SHAPES = {"brief": '{"writes": ["…"], "questions": [], "summary": "…"}', "review": _REVIEW_SHAPE}
_FRAMES = {"write": "agent", "review": "review", "brief": "brief"}  # by role, for a stage with no template of its own
_DRAFT = (
    "The checkout holds a draft from an attempt that was cut off. It is unreviewed and unverified. Read it with "
    "`git status` and `git diff $TOWPATH_BASE`, then keep, fix or reject it part by part."
)
_IN_RESULT = {
    "words": 'Write {"subject": "…", "summary": "…"} to the file named by `$TOWPATH_RESULT`',
    "no_change": 'write {"outcome": "no_change", "reason": "your whole answer"} to the file named by `$TOWPATH_RESULT`',
    "blocked": 'write {"outcome": "blocked", "reason": "…"} to that file',
    "follow_up": 'add "follow_ups": [{"title": "…", "body": "…"}] to the object in that file',
}
_IN_MESSAGE = {
    "words": "Start your last message with a line `SUBJECT: …`, and follow that with a few plain sentences",
    "no_change": "start your last message with `NO CHANGE:`, followed by your whole answer",
    "blocked": "end with a line that starts `BLOCKED:` and says what you need",
    "follow_up": "add a line that starts `FOLLOW-UP:` and says what should change",
}
_MOST_QUOTED = 8000


class FromGit(NamedTuple):
    sides: Sequence[str] = ()  # for each path in conflict, what the ticket and the base did to it
    subjects: Sequence[str] = ()  # of recent commits
    earlier_diff: str = ""  # of the ticket that this one follows


def template(root: Path, name: str) -> str:
    own = root / PROMPTS_FOLDER / f"{name}.md"
    return read_text(own if own.is_file() else Path(__file__).with_name(f"{name}.md"))


def task_of(root: Path, settings: Settings, stage: str) -> str:
    """A stage's `prompt` is the text itself, or the path of a file that holds it."""
    prompt = settings.stage[stage].prompt.strip()
    if not re.fullmatch(r"[^\n]{1,200}\.(md|txt|prompt)|\S{1,200}", prompt):
        return prompt
    if (root / prompt).is_file():
        return read_text(root / prompt)
    if re.fullmatch(r"\S+\.(md|txt|prompt)", prompt):
        raise UserError(f"stage.{stage}.prompt names {prompt}, and there is no such file in {root}.")
    return prompt


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


class Prompt:
    def __init__(
        self, root: Path, settings: Settings, state: State, ticket: Ticket, job: Attempt, git: FromGit
    ) -> None:
        self._git = git
        self._root = root
        self._settings = settings
        self._state = state
        self._ticket = ticket
        self._name = job.stage
        self._job = job

    def first(self, diff: Callable[[], str]) -> str:
        """For a new session."""
        is_overridden = (self._root / PROMPTS_FOLDER / f"{self._name}.md").is_file()
        text = template(
            self._root, self._name if self._name in DEFAULT_STAGES or is_overridden else _FRAMES[self._job.role]
        )
        task = task_of(self._root, self._settings, self._name)
        if task and not re.search(r"\$\{?task\b", text):
            text += "\n\n## This project's own instructions\n\n$task\n"
        if not re.search(r"\$\{?history\b", text):
            text += "\n\n$history\n"  # an override must not cost the builder the reason for its rework
        shows_diff = bool(self._ticket.patch) and re.search(r"\$\{?diff\b", text + task)
        return self._fill(text, task, f"## The change\n\n{fenced(diff(), 'diff')}" if shows_diff else "")

    def resumed(self) -> str:
        return self._fill(template(self._root, "rework"), "", "")

    def _fill(self, text: str, task: str, diff: str) -> str:
        ticket = self._ticket
        values = {
            "id": ticket.id,
            "title": ticket.title,
            "body": ticket.request.body,
            "stage": self._name,
            "base": ticket.work.base if ticket.work else self._settings.base,
            "ticket": self._ticket_section(),
            "history": "\n\n".join(self._for_reviewer() if self._job.role == "review" else self._for_writer()),
            "diff": diff,
            "rules": self._rules(),
            "reply": self._reply(),
        }
        values["task"] = Template(task or f"Do what “{self._name}” calls for on this ticket.").safe_substitute(values)
        for name in (name for name, value in values.items() if not value):
            text = text.replace(f"\n${name}\n\n", "\n")
        return Template(text).safe_substitute(values).strip() + "\n"

    def _ticket_section(self) -> str:
        ticket = self._ticket
        notes = f"Notes from the brief: {ticket.brief.notes}" if ticket.brief.notes else ""
        diff = self._git.earlier_diff
        earlier = diff and f"### What {ticket.request.follows} changed\n\n{fenced(diff, 'diff')}"
        return "\n\n".join(
            filter(None, (f"## Ticket {ticket.id}: {ticket.title}", ticket.request.body, earlier, notes))
        )

    def _answers(self) -> list[str]:
        return [
            f"The owner was asked: {each.question}\nThe answer: {each.text}"
            if each.question
            else f"The owner has added this to the ticket. Where the two differ, this holds:\n\n{each.text}"
            for each in self._ticket.brief.answers
        ]

    def _for_writer(self) -> list[str]:
        ticket = self._ticket
        parts = [*self._answers(), _DRAFT] if ticket.change.is_draft else self._answers()
        if self._name != "build" and "build" in ticket.receipts.stages:
            return parts
        if feedback := ticket.change.feedback:
            parts.append(f"## Your work came back from {feedback.stage}\n\n{feedback.summary}")
            parts += [fenced(feedback.detail)] if feedback.detail else []
        if repair := ticket.change.repair:
            parts.append(
                f"{self._settings.base} has been merged into your checkout, with conflicts in "
                f"{listed(repair.paths, 50)}. "
                "Edit those files so that both changes hold: remove every marker, and undo nothing that has landed. "
                "A conflict that leaves no markers needs a decision too: edit or delete the file, or keep it as it "
                "stands with `git add` (or `touch`, if git is read-only). "
                "Do not abort the merge; it is committed for you."
            )
            parts.append("\n".join(f"- {side}" for side in self._git.sides[:50]))
            rivals = filter(None, map(self._state.find, repair.rivals))
            parts += [f"What landed there, {r.id}: {r.title}\n\n{r.request.body[:3000]}".strip() for r in rivals]
        return parts

    def _for_reviewer(self) -> list[str]:
        ticket = self._ticket
        parts = self._answers()
        if ticket.work and ticket.work.comments_only:
            parts.append(
                "Note: this diff changes nothing but comments. Unless the ticket asks for that, it is not done."
            )
        if ticket.change.had_draft:
            parts.append(
                "Note: part of this began as the unreviewed draft of an attempt that was cut off. Look for loose ends."
            )
        if feedback := ticket.change.feedback:
            changed = "has changed since" if feedback.patch != ticket.patch else "has NOT changed since"
            parts.append(
                f"An earlier version came back from {feedback.stage}, and the diff {changed}: {feedback.summary}"
            )
            parts += [fenced(feedback.detail[-3000:])] if feedback.detail else []
        reply = ticket.change.reply[:_MOST_QUOTED]
        parts += [f"The builder's last message:\n\n{fenced(reply)}"] if reply else []
        return [*parts, *self._write_set_notes(), *self._evidence()]

    def _write_set_notes(self) -> list[str]:
        declared, paths = self._ticket.write_set, self._ticket.change.paths
        outside = [path for path in paths if declared and not globs.covers(declared, path)]
        untouched = [each for each in declared if paths and not any(globs.covers([each], path) for path in paths)]
        notes = {
            "Changed outside the paths that the ticket declared": outside,
            "Declared, and left untouched": untouched,
        }
        return [f"{what}: {listed(names, 30)}." for what, names in notes.items() if names]

    def _evidence(self) -> list[str]:
        if self._name not in concerns.reviews(self._settings):
            return []
        evidence = concerns.evidence_of(self._ticket, self._settings)
        parts = [f"## Evidence\n\n{evidence_text.headline(evidence)}"] if evidence else []
        if self._job.concerns:
            facts = (
                f"id: {each.id}\n{each.text}" + "".join(f"\n  {test}" for test in each.tests if each.count > 3)
                for each in self._job.concerns
            )
            parts += [template(self._root, "concerns").strip(), fenced("\n\n".join(facts))]
        return parts

    def _rules(self) -> str:
        ticket = self._ticket
        holders = [each for each in self._state.tickets.values() if each.claim.holds_paths and each.id != ticket.id]
        others = [f"{listed(other.write_set, 10)} ({other.id})" for other in holders if other.write_set]
        paths = []
        if ticket.write_set:
            paths.append(f"- Your paths are {listed(ticket.write_set, 50)}. Go outside them only if you must.")
        if others:
            paths.append(f"- Other agents are changing these now, so leave them alone: {listed(others, 30)}.")
        command = checks.command_for(self._settings, quick=False)
        shown = text_of(command or "")
        check = f"The full check (`{plain(shown)}`) is run for you." if shown else ""
        if ticket.request.accept and not ticket.request.accept_is_proposed:
            check += f" The ticket's owner has a test of their own, which must pass: `{plain(ticket.request.accept)}`"
        text = template(self._root, "rules").replace("$paths\n", "$paths\n" if paths else "")
        return Template(text).safe_substitute(paths="\n".join(paths), check=check).strip()

    def _reply(self) -> str:
        is_command = self._settings.agents[self._job.agent].kind == "command"
        if shape := _SHAPES.get(self._job.role):
            where = "to the file named by `$TOWPATH_RESULT`" if is_command else "as your structured output"
            shape = shape.replace('"summary"', _ACCEPTED + '"summary"') if self._job.concerns else shape
            later = "A fault that does not stop this change, yet is worth a ticket, goes in `follow_ups`. "
            return f"{later * (self._job.role == 'review')}Give your answer {where}, in this form:\n\n{shape}"
        ways = _IN_RESULT if is_command else _IN_MESSAGE
        if self._name != "build":
            blocked = ways["blocked"].replace("that file", "the file named by `$TOWPATH_RESULT`")
            return f"If you cannot go on without a permission or a decision, {blocked}."
        return (
            Template(template(self._root, "ending")).safe_substitute(ways, commit=self._commit(ways["words"])).strip()
        )

    def _commit(self, how: str) -> str:
        text = f"{how}: they become the subject and the body of the commit, so say what changed and why."
        if self._ticket.change.subject:
            text = (
                f"The commit has a subject and a body already (“{self._ticket.change.subject}”), so your summary is "
                f"only a reply to its reviewer. If they no longer fit the whole change, give both anew. {how}."
            )
        if subjects := self._git.subjects:
            text += f" Keep to the style of this repository's log:\n\n{fenced(chr(10).join(subjects))}"
        return text
