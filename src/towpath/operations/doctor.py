"""Examines a repository and its machine. Nothing is changed, and nothing that the settings name is started.

To add an examination, write a generator of `Note`s that takes a `Patient`, and list it in `EXAMINATIONS`.
"""

from collections.abc import Callable, Iterator

from towpath.model.problem import Problem
from towpath.model.text import plain
from towpath.operations import doctor_agents, doctor_forge, doctor_processes, doctor_setup, doctor_work, doctor_workers
from towpath.operations.doctor_patient import Note, Patient
from towpath.operations.project import Project
from towpath.rules import health
from towpath.rules.health import Finding, Health

EXAMINATIONS: dict[str, Callable[[Patient], Iterator[Note]]] = {
    "git": doctor_setup.git_version,
    "settings": doctor_setup.settings,
    "tickets": doctor_setup.tickets,
    "scanner": doctor_setup.scanner,
    "sandbox": doctor_setup.confinement,
    "agents": doctor_agents.installed,
    "check": doctor_agents.check,
    "base": doctor_work.base,
    "forge": doctor_forge.rights,
    "temporal": doctor_workers.server,
    "unpushed": doctor_work.unpushed,
    "uncommitted": doctor_work.uncommitted,
    "worktrees": doctor_work.pile,
    "disk": doctor_work.disk,
    "processes": doctor_processes.leftovers,
}


def doctor(project: Project) -> Health:
    patient, findings = Patient(project), []
    for name, examine in EXAMINATIONS.items():
        try:
            for note in examine(patient):
                findings.append(Finding(name, note.status, plain(note.evidence), note.remedy))
        except (Problem, OSError) as error:  # one that fails hides no other
            findings.append(Finding(name, "unknown", plain(str(error)), "towpath doctor"))
    return health.conclude(findings)
