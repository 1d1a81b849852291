"""What a run would do: the order, the agents' permissions and the pushes."""

from pathlib import Path

from towpath.agents.registry import ADAPTERS
from towpath.attempts.remote import placement
from towpath.commands.project import Project
from towpath.commands.run import forecast, paying
from towpath.commands.settings import settings_file
from towpath.core import accounts, checks
from towpath.forges import visibility
from towpath.forges.visibility_policy import explained
from towpath.model import TRAILER, Record, Settings, count, listed, text_of

_RUN_BY: dict[str | None, str] = {"command": "command", "wait": "probe", "approval": "you"}


class Step(Record, frozen=True, omit_defaults=False):
    stage: str
    by: str


class DryRun(Record, frozen=True, omit_defaults=False):
    slots: int
    waves: list[list[str]]
    alone: list[str]
    stuck: list[str]
    stages: list[Step]
    check: str
    permissions: list[str]
    pushes: list[str]
    warnings: list[str]


def dry_run(project: Project, settings: Settings) -> DryRun:
    waves, stuck = forecast.waves(project.state, settings)
    steps = [Step(name, stage.agent or _RUN_BY.get(stage.kind, "engine")) for name, stage in settings.stage.items()]
    return DryRun(
        settings.slots,
        [[ticket.id for ticket in wave] for wave in waves],
        [ticket.id for wave in waves for ticket in wave if not ticket.write_set],
        [ticket.id for ticket in stuck],
        steps,
        check_line(settings),
        [*permissions(settings), *paying.lines(settings)],
        pushes(project, settings),
        settings_file.ignored(project.repo, Path.cwd()),
    )


def check_line(settings: Settings) -> str:
    command = checks.command_for(settings, quick=False)
    if command is None and settings.land == "pull-request":
        return "No check is set, so the forge's CI is the only test."
    if command is None:
        return "No check is set, so work lands untested. Set `check` in towpath.toml."
    return f"Only a commit that passes `{text_of(command)}` lands."


def permissions(settings: Settings) -> list[str]:
    used = dict.fromkeys(name for stage in settings.stage.values() for name in accounts.all_for(settings, stage))
    agents = ((name, settings.agents[name]) for name in used)
    lines = [f"{name} {ADAPTERS[agent.kind].describe(agent, is_confined=settings.sandbox)}" for name, agent in agents]
    if settings.sandbox:
        also = "".join(f", {path}" for path in settings.caches)
        lines.append(
            f"Agents, checks and `setup` may write only to their checkout, $TMPDIR{also} and the agent's state."
        )
    return lines


def pushes(project: Project, settings: Settings, *, ask: bool = True) -> list[str]:
    """Without `ask`, the remote is not asked who can read it."""
    base, remote = settings.base, settings.remote
    lines = [f"Tickets land on your local {base}, which is not pushed."]
    if settings.land != "local":
        lines = [f"Tickets land by a push to {base} on {remote}. Your local {base} is not moved."]
    if settings.land == "pull-request":
        who = "by Towpath once it is green" if settings.forge.merge == "auto" else "by you"
        lines = [f"Each ticket is pushed to {remote} as towpath/ID, with a pull request into {base}, merged {who}."]
    remote = settings.checkpoint_remote
    if settings.temporal:
        where = f"the workers of {settings.temporal.address}"
        lines.append(f"Agents and checks run on {where}. Unreviewed work is scanned, and travels through {remote}.")
        if withheld := placement.withheld_variables(settings):
            lines.append(f"Warning: what may be a credential is not sent. Set it on the workers: {listed(withheld)}.")
    if not remote:
        return [*lines, "There is no remote, so checkpoints stay on this disk."]
    if settings.checkpoint.push is False:
        return [*lines, "Checkpoints stay on this disk (checkpoint.push is off)."]
    obstacle = visibility.obstacle(project.repo, settings) if ask else None
    if obstacle:
        return [*lines, f"Warning: {explained(obstacle, settings)}"]
    lines.append(
        f"Unreviewed checkpoints and the tickets' text are scanned, then pushed to {remote} under refs/towpath/."
    )
    if not (ask or settings.checkpoint.push):
        lines.append(f"If anyone can read {remote}, they stay on this disk instead; `towpath run --dry-run` finds out.")
    if unpushed := _own_unpushed(project, settings):
        lines.append(f"That does not push the {count(unpushed, 'commit')} that you made on {base} yourself.")
    return lines


def _own_unpushed(project: Project, settings: Settings) -> int:
    git = project.repo.git
    if settings.land != "local" or git.resolve(settings.base_ref) is None:
        return 0
    shown = f"--format=%H %(trailers:key={TRAILER},valueonly,separator=%x20)"
    unpushed = (settings.base_ref, "--not", f"--remotes={settings.remote}")
    commits = git.out("log", "--no-show-signature", "--first-parent", shown, *unpushed)
    return sum(len(line.split()) == 1 for line in commits.splitlines())
