"""Issues as tickets."""

from towpath.engine.tracker import requests_for
from towpath.forges.connect import connect
from towpath.model.problem import Problem
from towpath.operations import tickets
from towpath.operations.project import Project
from towpath.rules.issues import id_of


def add(project: Project, numbers: tuple[int, ...], labels: tuple[str, ...]) -> tickets.Added:
    """All or nothing. An issue that is a ticket already stays as it was read: its author may have edited it since."""
    forge = connect(project.repo, project.settings)
    found = [forge.issue(number) for number in numbers] + [issue for label in labels for issue in forge.labelled(label)]
    known = list(dict.fromkeys(id_of(issue.number) for issue in found if project.world.find(id_of(issue.number))))
    if closed := [issue for issue in found if not issue.is_open and id_of(issue.number) not in known]:
        raise Problem(f"Issue {closed[0].number} is closed.", f"Reopen it first: {closed[0].url}")
    requests, complaints = requests_for(forge, project.world, found)
    if complaints:
        raise Problem(complaints[0], "Add both together, or close the other.")
    added = tickets.add(project, requests).ids
    return tickets.Added([*added, *known], added, [], known)
