"""Who has write access on GitHub, and what they ask of a pull request."""

from collections.abc import Callable
from functools import cache

from towpath.forges import remarks
from towpath.forges.github import shapes
from towpath.forges.github.graph import ReviewState
from towpath.forges.github_style import Access, Comment, login
from towpath.forges.http import Api, segment, tolerating
from towpath.model.forge import Remark


def writers(api: Api, repo: str) -> Callable[[str], bool]:
    """A comment's `author_association` will not do: a member or collaborator may have no more than read access."""

    @cache
    def can_write(name: str) -> bool:
        if not name or name.endswith("[bot]"):
            return False
        with tolerating(404):
            access = api.get(f"{repo}/collaborators/{segment(name)}/permission", Access)
            return access.permission in ("admin", "write")
        return False

    return can_write


def verdicts(reviews: list[Comment], can_write: Callable[[str], bool]) -> list[Comment]:
    """Each writer's last approval or request for changes. A mere comment withdraws neither."""
    last = {login(r.user): r for r in reviews if r.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")}
    return [review for name, review in last.items() if can_write(name)]


def lacks_approval(review_state: ReviewState, verdicts: list[Comment], rules: list[shapes.Rule]) -> bool:
    """GitHub's own decision can be empty where it is a ruleset that asks for approvals."""
    wanted = max((rule.parameters.required_approving_review_count for rule in rules), default=0)
    given = sum(review.state == "APPROVED" for review in verdicts)
    return review_state.review_decision in ("REVIEW_REQUIRED", "CHANGES_REQUESTED") or given < wanted


def open_remarks(
    review_state: ReviewState, verdicts: list[Comment], can_write: Callable[[str], bool]
) -> tuple[Remark, ...]:
    found = [remarks.request_for_changes(review.note()) for review in verdicts if review.state == "CHANGES_REQUESTED"]
    for thread in review_state.review_threads.nodes:
        notes = [
            remarks.Post(comment.id, comment.author.login, comment.body)
            for comment in thread.comments.nodes
            if comment.state != "PENDING"
            and comment.author
            and comment.author.kind != "Bot"  # here an app can have the same name as a person
        ]
        found += remarks.thread(notes, thread.path, thread.line, can_write)
    return tuple(found)
