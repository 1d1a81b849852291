"""What a run would do: the order, the agents' permissions and the pushes."""

from towpath.agents import catalog
from towpath.model.record import Record
from towpath.model.settings import Settings
from towpath.operations.project import Project
from towpath.rules import checks, forecast


class Step(Record, frozen=True, omit_defaults=False):
    stage: str
    by: str


class Outlook(Record, frozen=True, omit_defaults=False):
    slots: int
    waves: list[list[str]]
    alone: list[str]
    stuck: list[str]
    stages: list[Step]
    check: str
    permissions: list[str]
    pushes: list[str]


def outlook(project: Project, settings: Settings) -> Outlook:
    waves, stuck = forecast.waves(project.world, settings)
    steps = [
        Step(name, stage.agent or ("command" if stage.command else "engine")) for name, stage in settings.stage.items()
    ]
    return Outlook(
        settings.slots,
        [[ticket.id for ticket in wave] for wave in waves],
        [ticket.id for wave in waves for ticket in wave if not ticket.write_set],
        [ticket.id for ticket in stuck],
        steps,
        check_line(settings),
        permissions(settings),
        pushes(project, settings),
    )


def check_line(settings: Settings) -> str:
    command = checks.command_for(settings, quick=False)
    if command is None:
        return "No check is set, so work lands untested. Set `check` in towpath.toml."
    return f"Only a commit that passes `{command if isinstance(command, str) else ' '.join(command)}` lands."


def permissions(settings: Settings) -> list[str]:
    used = dict.fromkeys(stage.agent for stage in settings.stage.values() if stage.agent)
    return [f"{name} {catalog.describe(settings.agents[name])}" for name in used]


def pushes(project: Project, settings: Settings) -> list[str]:
    if settings.land == "local":
        return [f"Tickets land on your local {settings.base}, which is not pushed."]
    return [f"Tickets land by a push to {settings.base} on {settings.remote}. Your local {settings.base} is not moved."]
