"""The parts of GitLab's answers that are read."""

from datetime import datetime

from towpath.model import Record


class User(Record, frozen=True):
    id: int = 0
    username: str = ""
    is_admin: bool = False


class Member(Record, frozen=True):
    access_level: int


class Token(Record, frozen=True):
    scopes: list[str]


class Project(Record, frozen=True):
    archived: bool = False
    issues_enabled: bool | None = True
    merge_method: str = "merge"
    squash_option: str | None = None
    merge_trains_enabled: bool | None = False
    only_allow_merge_if_pipeline_succeeds: bool | None = False
    allow_merge_on_skipped_pipeline: bool | None = False


class Commit(Record, frozen=True):
    id: str
    parent_ids: list[str] | None = None


class Branch(Record, frozen=True):
    commit: Commit
    protected: bool = False


class Pipeline(Record, frozen=True):
    id: int
    sha: str
    status: str
    ref: str = ""
    web_url: str = ""
    yaml_errors: str | None = None


class MergeRequest(Record, frozen=True):
    iid: int
    web_url: str
    state: str
    source_branch: str
    target_branch: str
    source_project_id: int | None
    target_project_id: int
    author: User | None = None
    sha: str | None = None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    detailed_merge_status: str = "unchecked"
    diverged_commits_count: int | None = None
    head_pipeline: Pipeline | None = None


class Job(Record, frozen=True):
    """A job, a trigger of another pipeline, or a status from outside. All three share one series of ids."""

    id: int
    name: str
    status: str
    allow_failure: bool | None = False
    description: str | None = None
    failure_reason: str | None = None
    web_url: str | None = None
    target_url: str | None = None


class Approvals(Record, frozen=True):
    approvals_left: int | None = 0


class Reviewer(Record, frozen=True):
    user: User
    state: str


class Position(Record, frozen=True):
    new_path: str | None = None
    new_line: int | None = None


class Note(Record, frozen=True):
    id: int
    body: str
    author: User
    created_at: datetime
    system: bool = False
    resolvable: bool = False
    resolved: bool | None = False
    position: Position | None = None


class Discussion(Record, frozen=True):
    individual_note: bool
    notes: list[Note]


class Car(Record, frozen=True):
    status: str
