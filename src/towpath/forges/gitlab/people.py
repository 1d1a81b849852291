"""Who has write access on GitLab, and what they ask of a merge request."""

from collections.abc import Callable
from functools import cache

from towpath.forges import remarks
from towpath.forges.gitlab import shapes
from towpath.forges.http import Api, tolerating
from towpath.model.forge import Remark

_DEVELOPER = 30
_SAME_REVIEW_SECONDS = 60


def writers(api: Api, project: str) -> Callable[[shapes.User | None], bool]:
    @cache
    def can_write(user: shapes.User | None) -> bool:
        if user is None:
            return False
        with tolerating(404):
            return api.get(f"{project}/members/all/{user.id}", shapes.Member).access_level >= _DEVELOPER
        return False

    return can_write


def open_remarks(api: Api, project: str, number: int, author: shapes.User | None) -> tuple[Remark, ...]:
    path, can_write = f"{project}/merge_requests/{number}", writers(api, project)
    discussions = api.pages(f"{path}/discussions", shapes.Discussion)
    loose = [one for discussion in discussions if discussion.individual_note for one in discussion.notes]
    found = [
        _request_for_changes(reviewer.user, [one for one in loose if one.author.id == reviewer.user.id])
        for reviewer in api.pages(f"{path}/reviewers", shapes.Reviewer)
        if reviewer.state == "requested_changes" and can_write(reviewer.user)
    ]
    said = (note(one) for one in loose if not one.system)
    found += remarks.of_author(said, author.username, lambda _: can_write(author)) if author else []
    for discussion in discussions:
        notes = [one for one in discussion.notes if not one.system]
        if not discussion.individual_note and any(one.resolvable and not one.resolved for one in notes):
            trusted = {one.author.username for one in notes if can_write(one.author)}
            place = notes[0].position or shapes.Position()
            found += remarks.thread(list(map(note, notes)), place.new_path or "", place.new_line, trusted.__contains__)
    return tuple(found)


def note(one: shapes.Note) -> remarks.Post:
    return remarks.Post(str(one.id), one.author.username, one.body)


def _request_for_changes(user: shapes.User, notes: list[shapes.Note]) -> Remark:
    """The request has no text or id. GitLab logs it in a note, and posts the review's summary as another."""
    requests = (one for one in notes if one.system and "requested changes" in one.body)
    logged = max(requests, key=lambda one: one.id, default=None)
    if logged is None:
        return remarks.request_for_changes(remarks.Post(f"by-{user.id}", user.username, ""))
    near = [
        one
        for one in notes
        if not one.system and abs((one.created_at - logged.created_at).total_seconds()) <= _SAME_REVIEW_SECONDS
    ]
    summary = min(near, key=lambda one: abs(one.id - logged.id)).body if near else ""
    return remarks.request_for_changes(remarks.Post(str(logged.id), user.username, summary))
