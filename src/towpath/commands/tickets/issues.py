"""Issues as tickets."""

from towpath.commands.project import Project
from towpath.commands.tickets.batch import Batch
from towpath.engine.tracker import requests_for
from towpath.forges.connect import connect
from towpath.model import UserError
from towpath.trackers.issue_text import id_of
from towpath.trackers.registry import open_tracker


def read(project: Project, ids: tuple[str, ...], labels: tuple[str, ...]) -> Batch:
    """Issues that are named are added all or none. One that is a ticket already stays as it was first read."""
    tracker = open_tracker(project.settings, lambda: connect(project.repo, project.settings))
    found = [*map(tracker.issue, ids), *(issue for label in labels for issue in tracker.labelled(label))]
    known = list(dict.fromkeys(id_of(issue.id) for issue in found if project.state.find(id_of(issue.id))))
    if closed := [issue for issue in found if not issue.is_open and id_of(issue.id) not in known]:
        raise UserError(f"Issue {closed[0].id} is closed.", f"Reopen it first: {closed[0].url}")
    requests, complaints = requests_for(tracker, project.state, found)
    if complaints and (ids or not requests):
        raise UserError(complaints[0], "Add both together, or close the other.")
    return Batch(requests, known, remarks=complaints if found else ["No open issue has that label from a maintainer."])
