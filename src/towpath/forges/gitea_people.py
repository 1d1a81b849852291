"""Who has write access on Gitea, and what they ask of a pull request."""

from collections.abc import Callable
from functools import cache

from towpath.forges import gitea_shapes as shapes
from towpath.forges import remarks
from towpath.forges.gitea_shapes import login
from towpath.forges.http import Api, segment, tolerating
from towpath.model.forge import Remark

_WRITING = ("write", "admin", "owner")


def writers(api: Api, repo: str) -> Callable[[str], bool]:
    """Gitea tells only an administrator what another person may do. Other tokens must work it out.

    Those who can be assigned are the writers, plus the members of teams that only read. Where there is such a team,
    a person counts only if they can be seen in one that writes.
    """

    @cache
    def assignable() -> set[str]:
        return {user.login for user in api.pages(f"{repo}/assignees", shapes.User)}

    @cache
    def teams() -> list[shapes.Team]:
        with tolerating(405):  # a person's repository has none
            return api.pages(f"{repo}/teams", shapes.Team)
        return []

    @cache
    def can_write(name: str) -> bool:
        if not name:
            return False
        if access := api.maybe(f"{repo}/collaborators/{segment(name)}/permission", shapes.Access):
            return access.permission in _WRITING
        if name not in assignable():
            return False
        writing = [team for team in teams() if (team.units_map or {}).get("repo.code", team.permission) in _WRITING]
        return len(writing) == len(teams()) or any(
            api.maybe(f"/teams/{team.id}/members/{segment(name)}", shapes.User) for team in writing
        )

    return can_write


def verdicts(reviews: list[shapes.Review]) -> list[shapes.Review]:
    """Each person's last approval or request for changes, unless it was dismissed."""
    last = {
        login(review.user): review
        for review in sorted(reviews, key=lambda review: review.id)
        if review.state in ("APPROVED", "REQUEST_CHANGES")
    }
    return [review for review in last.values() if not review.dismissed]


def standing_remarks(api: Api, repo: str, number: int, reviews: list[shapes.Review]) -> list[Remark]:
    is_writer = writers(api, repo)
    official = {login(review.user) for review in verdicts(reviews) if review.official}

    def can_write(name: str) -> bool:
        return name in official or is_writer(name)

    found = [
        remarks.request_for_changes(remarks.Note(str(review.id), login(review.user), review.body))
        for review in verdicts(reviews)
        if review.state == "REQUEST_CHANGES" and can_write(login(review.user))
    ]
    for review in reviews:
        if not review.comments_count or review.state == "PENDING":
            continue
        threads: dict[tuple[str, int, int], list[shapes.Comment]] = {}
        comments = api.pages(f"{repo}/pulls/{number}/reviews/{review.id}/comments", shapes.Comment)
        for comment in sorted(comments, key=lambda comment: comment.id):
            threads.setdefault((comment.path, comment.position, comment.original_position), []).append(comment)
        for (path, line, _), comments in threads.items():
            if not comments[0].resolver:
                found += remarks.thread([note(comment) for comment in comments], path, line, can_write)
    return found


def note(comment: shapes.Comment) -> remarks.Note:
    return remarks.Note(str(comment.id), login(comment.user), comment.body)
