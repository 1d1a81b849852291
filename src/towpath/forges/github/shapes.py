"""The parts of GitHub's REST answers that are read."""

from towpath.forges.github_style import User
from towpath.model import Record


class Ref(Record, frozen=True):
    id: int


class Repository(Record, frozen=True):
    """Which ways to merge it allows is not shown to every token."""

    full_name: str = ""
    has_issues: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True
    allow_merge_commit: bool = True


class Context(Record, frozen=True):
    context: str


class RequiredChecks(Record, frozen=True):
    enforcement_level: str = ""
    contexts: list[str] = []
    checks: list[Context] = []


class Protection(Record, frozen=True):
    required_status_checks: RequiredChecks | None = None


class Commit(Record, frozen=True):
    sha: str


class Branch(Record, frozen=True):
    commit: Commit
    protected: bool = False
    protection: Protection = Protection()


class Parameters(Record, frozen=True):
    required_status_checks: list[Context] = []
    required_approving_review_count: int = 0
    allowed_merge_methods: list[str] | None = None


class Rule(Record, frozen=True):
    type: str = ""
    parameters: Parameters = Parameters()


class End(Record, frozen=True):
    ref: str
    sha: str
    repo: Ref | None = None


class Pull(Record, frozen=True):
    number: int
    node_id: str
    html_url: str
    state: str
    head: End
    base: End
    user: User | None = None
    draft: bool = False
    merged: bool = False
    merge_commit_sha: str | None = None
    mergeable_state: str = "unknown"


class Output(Record, frozen=True):
    title: str | None = None
    summary: str | None = None


class App(Record, frozen=True):
    slug: str = ""


class CheckRun(Record, frozen=True):
    id: int
    name: str
    status: str
    conclusion: str | None = None
    html_url: str | None = None
    output: Output = Output()
    app: App | None = None
    check_suite: Ref | None = None


class WorkflowRun(Record, frozen=True):
    id: int
    workflow_id: int
    event: str
    html_url: str
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    check_suite_id: int = 0


class Status(Record, frozen=True):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class MergeDetails(Record, frozen=True):
    message: str = ""
    uuid: str = ""


class MergeResult(Record, frozen=True):
    status: str
    details: MergeDetails = MergeDetails()
