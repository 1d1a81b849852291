"""Who has write access on Gitea, and what they ask of a pull request."""

from collections.abc import Callable, Collection
from functools import cache
from typing import TypeVar

from towpath.forges import remarks
from towpath.forges.forge import ForgeRefused
from towpath.forges.gitea import shapes
from towpath.forges.github_style import Access, Comment, User, login
from towpath.forges.http import Api, segment, tolerating
from towpath.model.forge import Remark

T = TypeVar("T")
_WRITING = ("write", "admin", "owner")


def writers(api: Api, repo: str, official: Collection[str] = ()) -> Callable[[str], bool]:
    """Gitea tells only an administrator what another person may do. Other tokens must work it out.

    Those who can be assigned are the writers, plus the members of teams that only read. Where there is such a team, a
    person counts only as an owner, an `official` reviewer, or a member of a writing team that the token can see into.
    """
    assignable = cache(lambda: {user.login for user in api.pages(f"{repo}/assignees", User)})
    teams = cache(lambda: _teams(api, repo))

    @cache
    def can_write(name: str) -> bool:
        if not name:
            return False
        if access := _look_up(api, f"{repo}/collaborators/{segment(name)}/permission", Access):
            return access.permission in _WRITING
        if name not in assignable():
            return False
        if name in official or all(map(_writes, teams())):
            return True
        role = _look_up(api, f"/users/{segment(name)}/orgs/{repo.split('/')[2]}/permissions", shapes.Role)
        return bool(role and role.is_owner) or any(
            _look_up(api, f"/teams/{team.id}/members/{segment(name)}", User) for team in teams() if _writes(team)
        )

    return can_write


def has_reading_team(api: Api, repo: str) -> bool:
    return not all(map(_writes, _teams(api, repo)))


def _look_up(api: Api, path: str, shape: type[T]) -> T | None:
    """None where Gitea will not tell this user. A missing scope is an error, or every writer would be a stranger."""
    try:
        return api.get(path, shape)
    except ForgeRefused as refusal:
        if refusal.status not in (403, 404) or "required scope" in refusal.said:
            raise
    return None


def _teams(api: Api, repo: str) -> list[shapes.Team]:
    with tolerating(405):  # a person's repository has none
        return api.pages(f"{repo}/teams", shapes.Team)
    return []


def _writes(team: shapes.Team) -> bool:
    return team.permission in ("admin", "owner") or (team.units_map or {}).get("repo.code", team.permission) in _WRITING


def verdicts(reviews: list[shapes.Review]) -> list[shapes.Review]:
    """Each person's last approval or request for changes, unless it was dismissed."""
    last = {
        login(review.user): review
        for review in sorted(reviews, key=lambda review: review.id)
        if review.state in ("APPROVED", "REQUEST_CHANGES")
    }
    return [review for review in last.values() if not review.dismissed]


def open_remarks(api: Api, repo: str, number: int, author: str, reviews: list[shapes.Review]) -> list[Remark]:
    can_write = writers(api, repo, {login(review.user) for review in verdicts(reviews) if review.official})
    found = [
        remarks.request_for_changes(remarks.Post(str(review.id), login(review.user), review.body))
        for review in verdicts(reviews)
        if review.state == "REQUEST_CHANGES" and can_write(login(review.user))
    ]
    posts = [each.note() for each in api.pages(f"{repo}/issues/{number}/comments", Comment)]
    posts += [remarks.Post(f"in-{each.id}", login(each.user), each.body) for each in reviews if each.state == "COMMENT"]
    found += remarks.of_author(posts, author, can_write)
    for review in reviews:
        if not review.comments_count or review.state == "PENDING":
            continue
        threads: dict[tuple[str, int, int], list[shapes.Comment]] = {}
        comments = api.pages(f"{repo}/pulls/{number}/reviews/{review.id}/comments", shapes.Comment)
        for comment in sorted(comments, key=lambda comment: comment.id):
            threads.setdefault((comment.path, comment.position, comment.original_position), []).append(comment)
        for (path, line, _), comments in threads.items():
            if not comments[0].resolver:
                notes = [remarks.Post(str(one.id), login(one.user), one.body) for one in comments]
                found += remarks.thread(notes, path, line, can_write)
    return found
