"""Jobs are the engine's effects. Each is stored before it is performed, and is safe to perform again."""

from typing import Literal

from towpath.model import Objection, Record, Request, Result, Work
from towpath.model.attempt import Refused, Role
from towpath.model.evidence import Concern, Evidence, Purpose, RunNeeded
from towpath.model.forge import MergeAnswer, Pull, Trial
from towpath.model.usage import Allowance


class _Job(Record, frozen=True, kw_only=True):
    key: str = ""
    ticket: str = ""
    since: float = 0.0
    stop: bool = False


class Attempt(_Job, frozen=True, kw_only=True, tag="attempt"):
    role: Role
    stage: str
    number: int = 1
    agent: str = ""
    model: str = ""  # in place of the agent's own
    commit: str = ""
    base: str = ""
    onto: str = ""  # what a stacked ticket builds on, in place of the base
    check: str = ""  # the key under which a check's result is kept
    quick: bool = False
    afresh: bool = False  # a check that is run again gets a new checkout
    allowance: Allowance = Allowance()
    is_share: bool = False  # some of the budget is kept back for the attempts beside it
    purpose: Purpose = ""
    only: tuple[str, ...] = ()
    command: str = ""
    concerns: tuple[Concern, ...] = ()  # which a review must accept


class Measure(_Job, frozen=True, kw_only=True, tag="measure"):
    """Work out a ticket's evidence from the checks that have run, or say which must run first."""

    head: str
    recipe: int


class BuildCandidate(_Job, frozen=True, kw_only=True, tag="candidate"):
    parent: str
    head: str
    first: bool
    base: str = ""  # below all the candidates ahead


class Land(_Job, frozen=True, kw_only=True, tag="land"):
    parent: str
    commit: str
    tickets: tuple[str, ...]
    commits: tuple[str, ...]  # of each


class Survey(_Job, frozen=True, kw_only=True, tag="survey"):
    """Read the base, and hold every ticket against it."""


class CleanUp(_Job, frozen=True, kw_only=True, tag="clean_up"):
    """Reclaim a closed ticket's worktree, if that loses nothing."""


class Expire(_Job, frozen=True, kw_only=True, tag="expire"):
    """Delete what closed tickets left that is past its retention, and is no only copy."""


class Publish(_Job, frozen=True, kw_only=True, tag="publish"):
    """Push every checkpoint and ticket that has changed."""


class Notify(_Job, frozen=True, kw_only=True, tag="notify"):
    event: str
    title: str
    body: str
    about: str = ""


class Ship(_Job, frozen=True, kw_only=True, tag="ship"):
    """Push a candidate, and see that one pull request asks to merge it into `branch`."""

    commit: str
    parent: str
    branch: str
    patch: str


class Follow(_Job, frozen=True, kw_only=True, tag="follow"):
    """Look at a ticket's pull request once."""


class MergePull(_Job, frozen=True, kw_only=True, tag="merge_pull"):
    """With `parent`, only while the base is still that commit."""

    head: str
    parent: str


class Track(_Job, frozen=True, kw_only=True, tag="track"):
    """Bring issues and closed tickets' branches into step; with `read`, also ask what has changed there."""

    read: bool


_ForgeJob = Ship | Follow | MergePull | Track
Job = Attempt | Measure | BuildCandidate | Land | Survey | CleanUp | Expire | Publish | Notify | _ForgeJob


class Refusal(Record, frozen=True):
    """A hook's. With nothing that it is `of`, the hook cannot run or refuses anything."""

    of: Refused | None
    summary: str
    log: str


class Candidate(Record, frozen=True, tag="candidate"):
    """A ticket's patch on a parent: the exact commit that may land, or what stands in its way."""

    outcome: Literal["built", "base_moved", "conflict", "empty", "hook_failed", "refused"]
    commit: str = ""
    tree: str = ""
    patch: str = ""
    parent_tree: str = ""
    conflicts: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    protected_paths: tuple[str, ...] = ()
    objections: tuple[Objection, ...] = ()
    burned: tuple[Objection, ...] = ()  # in the branch's history, which does not land
    refusal: Refusal | None = None
    setup_seconds: float = 0.0  # for the hooks


class Landing(Record, frozen=True, tag="landing"):
    """What was seen on the base after asking it to move."""

    outcome: Literal["landed", "base_moved", "refused", "taken"]
    tip: str = ""
    detail: str = ""
    refusal: Refusal | None = None


class Surveyed(Record, frozen=True, tag="surveyed"):
    tip: str
    tree: str
    arrived: dict[str, str] = {}  # open ticket -> the base commit that holds its work
    left: tuple[str, ...] = ()  # landed tickets whose work is no longer on the base
    carried: tuple[str, ...] = ()  # tickets whose base is this one under an earlier name
    undone: dict[str, str] = {}  # landed ticket -> the base commit that reverts it
    restored: tuple[str, ...] = ()  # reverted tickets whose work is back


class Cleaned(Record, frozen=True, tag="cleaned"):
    removed: bool
    detail: str = ""


class Published(Record, frozen=True, tag="published"):
    """Each mapping is by ticket. `detail` says why the push failed, if it did."""

    pushed: dict[str, str] = {}
    objections: dict[str, tuple[Objection, ...]] = {}
    lost: dict[str, str] = {}  # the host of the clone that has taken it over
    warnings: tuple[str, ...] = ()
    detail: str = ""


class Notified(Record, frozen=True, tag="notified"):
    detail: str = ""


class Shipped(Record, frozen=True, tag="shipped"):
    outcome: Literal["shipped", "moved", "taken", "refused"]
    number: int = 0
    url: str = ""
    refusal: Refusal | None = None


class Followed(Record, frozen=True, tag="followed"):
    """`head` is the branch's tip by git. If that is new, `work` has taken it in, or is None for a conflict."""

    pull: Pull
    head: str
    landed_as: str = ""
    work: Work | None = None
    trial: Trial | None = None  # None where the pull request conflicts
    is_behind: bool = False
    log: str = ""


class MergeTried(Record, frozen=True, tag="merge_tried"):
    answer: MergeAnswer


class Tracked(Record, frozen=True, tag="tracked"):
    told: dict[str, str] = {}
    settled: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()  # open tickets whose issues someone closed
    requests: tuple[Request, ...] = ()
    complaints: tuple[str, ...] = ()


class Unreachable(Record, frozen=True, tag="unreachable"):
    """The forge is down, or asks us to slow down."""

    detail: str
    retry_at: float | None = None


class JobError(Record, frozen=True, tag="broke"):
    """The handler itself failed."""

    detail: str
    base_gone: bool = False


ForgeResult = Shipped | Followed | MergeTried | Tracked | Unreachable
_Measured = Evidence | RunNeeded
JobResult = (
    Result | _Measured | Candidate | Landing | Surveyed | Cleaned | Published | Notified | ForgeResult | JobError
)
