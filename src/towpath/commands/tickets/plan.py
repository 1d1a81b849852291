"""An agent drafts ticket files for a goal. They are validated, and left for a person to read and add."""

import re
import shlex
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from string import Template

from towpath.agents.programs import anchored
from towpath.attempts.local import LocalExecutor
from towpath.commands.project import Project
from towpath.commands.run import forecast, start
from towpath.commands.tickets import ticket_files
from towpath.core import editing
from towpath.core.events import Add, Planned
from towpath.core.step import step
from towpath.git import base
from towpath.model import Record, Request, Result, Settings, UserError, did_you_mean, listed, one_line, replace
from towpath.model.attempt import PLAN_FOLDER, spec_for
from towpath.model.usage import Allowance
from towpath.prompts import compose

_DECISIONS_FILE = "README.md"


class Drafted(Record, frozen=True, omit_defaults=False):
    id: str
    title: str
    writes: tuple[str, ...]
    after: tuple[str, ...]
    accept: str | None
    refactor: bool


class Plan(Record, frozen=True, omit_defaults=False):
    folder: str
    tickets: list[Drafted]
    waves: list[list[str]]
    decisions: list[str]
    command: str


def plan(project: Project, goal: str, *, out: Path | None = None, agent: str | None = None) -> Plan:
    project.refuse_inside_attempt("start a planner")
    settings = start.runnable_settings(project)
    name = agent or settings.stage["build"].agent
    if not goal.strip():
        raise UserError("The goal is empty.", "Say what you want:  towpath plan 'Add a dark theme'")
    if name not in settings.agents:
        raise UserError(f"There is no agent {name}.{did_you_mean(name, list(settings.agents))}")
    folder = out or project.repo.state_dir / "plans" / f"{editing.slug(goal) or 'plan'}-{time.strftime('%m%d-%H%M%S')}"
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is not an empty folder.", "Name a new one with --out.")
    correction = ""
    for number in range(1, settings.attempts + 1):
        result = _ask(project, settings, name, goal, correction, number)
        if result.outcome != "finished" and not result.files:
            raise UserError(f"No plan was made. {result.detail}", kind="refused")
        try:
            requests, waves = _validated(project, settings, result)
        except UserError as problem:
            fault = problem.cause
            drafts = "\n\n".join(f"{file}:\n\n{compose.fenced(text)}" for file, text in result.files.items())
            correction = f"## Your last plan was refused\n\n{problem}\n\nWrite all of it again, fixed.\n\n{drafts}"
            continue
        _save(folder, result.files)
        listed_items = re.findall(r"(?m)^(?:[-*]|\d+\.) +(.+(?:\n +\S.*)*)", result.files.get(_DECISIONS_FILE, ""))
        decisions = [one_line(text, 1000) for text in (*listed_items, *result.report.questions)]
        drafted = [
            Drafted(each.id, each.title, each.writes, each.after, each.accept or None, each.refactor)
            for each in requests
        ]
        return Plan(str(folder), drafted, waves, decisions, f"towpath add --from {shlex.quote(str(folder))}")
    hints = [f"Its drafts are in {folder}, to fix by hand."] if result.files else []
    if result.files:
        _save(folder, result.files)
    raise UserError(f"{name} did not manage a valid plan. {fault}", *hints, kind="refused")


def _save(folder: Path, files: dict[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        if name != _DECISIONS_FILE and _may_have_accept(folder / name):
            (folder / name).write_text(f"{text.rstrip()}\n\n{ticket_files.PROPOSED}\n", encoding="utf-8")


def _may_have_accept(path: Path) -> bool:
    with suppress(UserError):
        return bool(ticket_files.read(path)[0].accept)
    return True  # a draft that cannot be read now may be mended by hand


def _ask(project: Project, settings: Settings, name: str, goal: str, correction: str, number: int) -> Result:
    repo, state, budget = project.repo, project.state, settings.budget
    others = [f"{ticket.id} ({ticket.title})" for ticket in state.tickets.values()]
    existing = f"These tickets are already queued; `after` may name them: {listed(others, 100)}." if others else ""
    words = {"goal": goal, "folder": PLAN_FOLDER, "existing": existing, "correction": correction}
    tip, agent = base.tip(repo, settings, fresh=True), settings.agents[name]
    spec = replace(
        spec_for("plan", "plan", settings, tip),
        key=f"plan-{time.time_ns()}",
        number=number,
        timeout=settings.stage["build"].timeout or 3600,
        agent_name=name,
        agent=replace(agent, command=anchored(agent.command, repo.root)),
        prompt=Template(compose.template(repo.root, "plan")).safe_substitute(words).strip(),
        background_prompt=compose.template(repo.root, "background"),
        allowance=Allowance(budget.attempt_tokens or budget.ticket_tokens, budget.attempt_usd or budget.ticket_usd),
    )
    executor = LocalExecutor(repo)
    try:
        result = executor.run(spec.key, lambda: spec)
    finally:
        executor.stop(spec.key)  # after Ctrl-C, nobody is left to read the plan
        executor.close()
    project.submit(Planned(name, result))
    return result


def _validated(project: Project, settings: Settings, result: Result) -> tuple[list[Request], list[list[str]]]:
    if result.outcome != "finished":
        raise UserError(result.detail)
    if not result.files.keys() - {_DECISIONS_FILE}:
        raise UserError(f"It wrote no ticket into {PLAN_FOLDER}/.")
    with tempfile.TemporaryDirectory(prefix="towpath-plan-") as scratch:
        _save(Path(scratch), result.files)
        try:
            requests = [replace(each, source=Path(each.source).name) for each in ticket_files.read(Path(scratch))]
        except UserError as problem:
            raise UserError(problem.cause.replace(f"{scratch}/", ""), *problem.hints) from None
    for request in requests:
        if project.state.find(request.id):
            raise UserError(f"{request.source}: the id {request.id} is taken.")
        if not request.writes or not request.body.strip():
            raise UserError(f"{request.source} needs a write-set, and a body with acceptance criteria.")
    state = step(project.state, settings, [Add(tuple(requests))], time.time()).state
    new = {request.id for request in requests}
    waves = (
        [ticket.id for ticket in wave if ticket.id in new]
        for wave in forecast.waves(state, replace(settings, slots=len(state.tickets)))[0]
    )
    return requests, [wave for wave in waves if wave]
