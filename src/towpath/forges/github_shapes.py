"""The parts of GitHub's REST answers that are read."""

from towpath.model.record import Record


class User(Record, frozen=True):
    login: str = ""


class Ref(Record, frozen=True):
    id: int


class Repository(Record, frozen=True):
    has_issues: bool = True


class Access(Record, frozen=True):
    permission: str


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


class Rule(Record, frozen=True):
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


class CheckRuns(Record, frozen=True):
    check_runs: list[CheckRun]


class Jobs(Record, frozen=True):
    """A job of Actions is a check run, with the same id, but with no output, app or suite."""

    jobs: list[CheckRun]


class WorkflowRun(Record, frozen=True):
    id: int
    workflow_id: int
    event: str
    html_url: str
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    check_suite_id: int = 0


class WorkflowRuns(Record, frozen=True):
    workflow_runs: list[WorkflowRun]


class Status(Record, frozen=True):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class Statuses(Record, frozen=True):
    statuses: list[Status]


class Comment(Record, frozen=True):
    """A comment or a review."""

    id: int
    user: User | None = None
    body: str | None = None
    state: str = ""


class Label(Record, frozen=True):
    name: str = ""


class Event(Record, frozen=True):
    id: int = 0
    event: str = ""
    actor: User | None = None
    label: Label = Label()


class Issue(Record, frozen=True):
    number: int
    html_url: str
    repository_url: str
    title: str
    state: str
    body: str | None = None
    pull_request: dict[str, object] | None = None


class MergeDetails(Record, frozen=True):
    message: str = ""
    uuid: str = ""


class MergeResult(Record, frozen=True):
    status: str
    details: MergeDetails = MergeDetails()


def login(user: User | None) -> str:
    return user.login if user else ""
