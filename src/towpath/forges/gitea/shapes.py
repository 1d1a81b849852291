"""The parts of Gitea's answers that are read."""

from towpath.forges.github_style import User
from towpath.model import Record


class Permissions(Record, frozen=True):
    push: bool = False
    admin: bool = False


class Repository(Record, frozen=True):
    permissions: Permissions = Permissions()
    archived: bool = False
    has_issues: bool = True
    allow_squash_merge: bool = True
    allow_rebase: bool = True
    allow_merge_commits: bool = True


class Role(Record, frozen=True):
    is_owner: bool = False


class Team(Record, frozen=True):
    id: int
    permission: str = ""
    units_map: dict[str, str] | None = None


class Commit(Record, frozen=True):
    id: str = ""


class Branch(Record, frozen=True):
    commit: Commit = Commit()
    protected: bool = False
    required_approvals: int = 0
    enable_status_check: bool = False
    status_check_contexts: list[str] | None = None
    effective_branch_protection_name: str = ""


class Protection(Record, frozen=True):
    block_on_outdated_branch: bool = False
    ignore_stale_approvals: bool = False


class End(Record, frozen=True):
    ref: str
    sha: str
    repo_id: int


class Pull(Record, frozen=True):
    number: int
    html_url: str
    state: str
    head: End
    base: End
    user: User | None = None
    merged: bool = False
    merge_base: str = ""
    merge_commit_sha: str | None = None


class Status(Record, frozen=True):
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""


class Job(Record, frozen=True):
    id: int
    html_url: str = ""


class Review(Record, frozen=True):
    id: int
    state: str
    user: User | None = None
    body: str = ""
    official: bool = False
    dismissed: bool = False
    stale: bool = False
    comments_count: int = 0


class Comment(Record, frozen=True):
    """On a line of a review."""

    id: int
    user: User | None = None
    body: str = ""
    path: str = ""
    position: int = 0
    original_position: int = 0
    resolver: User | None = None
