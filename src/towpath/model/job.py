"""Jobs are the engine's effects. Each is stored before it is performed, and is safe to perform again."""

from typing import Literal

from towpath.model.attempt import Result, Role
from towpath.model.record import Record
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
    check: str = ""  # the key under which a check's result is kept
    quick: bool = False
    allowance: Allowance = Allowance()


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


Job = Attempt | BuildCandidate | Land | Survey | CleanUp | Publish | Notify


class Objection(Record, frozen=True):
    """Why the gate keeps something from landing or leaving. It never holds the secret itself."""

    kind: Literal["secret", "personal_data", "copy", "size"]
    path: str
    line: int = 0
    what: str = ""
    fingerprint: str = ""

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''} ({self.what})"


class Candidate(Record, frozen=True, tag="candidate"):
    """A ticket's patch on a parent: the exact commit that may land, or what stands in its way."""

    outcome: Literal["built", "base_moved", "conflict", "empty", "hook_failed", "refused"]
    commit: str = ""
    tree: str = ""
    patch: str = ""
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


class Broke(Record, frozen=True, tag="broke"):
    """The handler itself failed."""

    detail: str


JobResult = Result | Candidate | Landing | Surveyed | Cleaned | Published | Notified | Broke
