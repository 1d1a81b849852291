"""Examines a repository and its machine. Nothing is changed, and nothing that the settings name is started.

To add a check, write a generator of `Observation`s that takes a `DoctorContext`, and list it in `CHECKS`.
"""

from collections.abc import Callable, Iterator

from towpath.commands.doctor import agents, forge, health, processes, setup, work
from towpath.commands.doctor.context import DoctorContext, Observation
from towpath.commands.doctor.health import Finding, Health
from towpath.commands.project import Project
from towpath.model import UserError, plain

CHECKS: dict[str, Callable[[DoctorContext], Iterator[Observation]]] = {
    "git": setup.git_version,
    "settings": setup.settings,
    "tickets": setup.tickets,
    "scanner": setup.scanner,
    "sandbox": setup.sandboxing,
    "agents": agents.installed,
    "paying": agents.payers,
    "check": agents.check,
    "base": work.base,
    "forge": forge.rights,
    "tracker": forge.tracker,
    "temporal": setup.temporal_server,
    "unpushed": work.unpushed,
    "uncommitted": work.uncommitted,
    "worktrees": work.idle_worktrees,
    "disk": work.disk,
    "processes": processes.leftovers,
}


def doctor(project: Project) -> Health:
    context, findings = DoctorContext(project), []
    for name, examine in CHECKS.items():
        try:
            for note in examine(context):
                findings.append(Finding(name, note.status, plain(note.evidence), note.remedy))
        except (UserError, OSError) as error:  # one that fails hides no other
            findings.append(Finding(name, "unknown", plain(str(error)), "towpath doctor"))
    return health.conclude(findings)
