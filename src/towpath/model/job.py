"""Jobs are the engine's effects. Each is stored before it is performed, and is safe to perform again."""

from typing import Literal

from towpath.model.attempt import Result, Role
from towpath.model.forge import MergeAnswer, Pull
from towpath.model.objection import Objection
from towpath.model.pull_request import Trial
from towpath.model.record import Record
from towpath.model.ticket import Request, Work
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
    commit: str = ""
    base: str = ""
    onto: str = ""  # what a stacked ticket builds on, in place of the base
    check: str = ""  # the key under which a check's result is kept
    quick: bool = False
    allowance: Allowance = Allowance()
    vacated_at: float | None = None  # its agent has ended, and only the commit is left to make

    @property
    def holds_slot(self) -> bool:
        return bool(self.agent) and self.vacated_at is None


class BuildCandidate(_Job, frozen=True, kw_only=True, tag="candidate"):
    parent: str
    head: str
    first: bool


class Land(_Job, frozen=True, kw_only=True, tag="land"):
    parent: str
    commit: str
    tickets: tuple[str, ...]


class Survey(_Job, frozen=True, kw_only=True, tag="survey"):
    """Read the base, and hold every ticket against it."""


class CleanUp(_Job, frozen=True, kw_only=True, tag="clean_up"):
    """Reclaim a closed ticket's worktree, if that loses nothing."""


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


Job = Attempt | BuildCandidate | Land | Survey | CleanUp | Publish | Notify | Ship | Follow | MergePull | Track


class Candidate(Record, frozen=True, tag="candidate"):
    """A ticket's patch on a parent: the exact commit that may land, or what stands in its way."""

    outcome: Literal["built", "base_moved", "conflict", "empty", "hook_failed", "commit_failed", "refused"]
    commit: str = ""
    tree: str = ""
    patch: str = ""
    parent_tree: str = ""
    conflicts: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    objections: tuple[Objection, ...] = ()
    burned: tuple[Objection, ...] = ()  # in the branch's history, which does not land
    log: str = ""


class Landing(Record, frozen=True, tag="landing"):
    """What was seen on the base after asking it to move."""

    outcome: Literal["landed", "base_moved", "refused", "taken"]
    tip: str = ""
    detail: str = ""


class Surveyed(Record, frozen=True, tag="surveyed"):
    tip: str
    tree: str
    arrived: dict[str, str] = {}  # open ticket -> the base commit that holds its work
    left: tuple[str, ...] = ()  # landed tickets whose work is no longer on the base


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
    outcome: Literal["shipped", "moved", "taken"]
    number: int = 0
    url: str = ""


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


class Broke(Record, frozen=True, tag="broke"):
    """The handler itself failed."""

    detail: str


ForgeResult = Shipped | Followed | MergeTried | Tracked | Unreachable
JobResult = Result | Candidate | Landing | Surveyed | Cleaned | Published | Notified | ForgeResult | Broke
