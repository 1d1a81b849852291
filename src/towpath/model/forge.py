"""What a forge or a tracker says, in words that are the same for all of them, and a ticket's ties to them."""

from typing import Literal

from towpath.model.record import Editable, Record


class Rights(Record, frozen=True):
    """What the token may do. None is not known."""

    user: str
    can_push: bool
    can_read_checks: bool | None = None
    can_write_issues: bool | None = None
    base_protected: bool | None = None
    required_checks: tuple[str, ...] = ()
    knows_all_writers: bool = True  # else some people with write access are taken for strangers
    can_look_up_writers: bool = True  # else a look at what one of those people said is refused
    sees_all_checks: bool = True  # else only those of the forge's own CI, and commit statuses
    can_push_workflows: bool | None = None


class CiCheck(Record, frozen=True):
    """The latest check run, status or job of one name. `handle` is the client's own, for fetching its log."""

    name: str
    state: Literal["passed", "pending", "failed", "cancelled"]
    summary: str = ""
    url: str = ""
    handle: str = ""


class Remark(Record, frozen=True):
    """A standing request for changes, or an unresolved thread. Its id changes when a trusted person adds to it."""

    id: str
    author: str
    text: str
    path: str = ""
    stands: bool = True  # else it is a plain comment, which nobody can resolve or withdraw


class Pull(Record, frozen=True):
    """`checks` are every page of those for `head`. `remarks` come only from people with write access."""

    number: int
    url: str
    state: Literal["open", "closed", "merged"]
    head: str
    base: str
    merged_as: str = ""
    checks: tuple[CiCheck, ...] = ()
    required_checks: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()
    must_be_current: bool = False  # the forge will not merge it while it is behind its base
    needs_approval: bool = False
    enqueued: bool = False


class MergeAnswer(Record, frozen=True):
    """`accepted` is only the forge's word: git says whether the work is on the base."""

    outcome: Literal["accepted", "not_yet", "needs_approval", "needs_resolving", "head_moved", "refused"]
    detail: str = ""


class Issue(Record, frozen=True):
    id: str  # the tracker's own, such as "12" or "ENG-12"
    url: str
    title: str
    body: str
    is_open: bool
    blocked_by: tuple[str, ...] = ()  # by the tracker's own links, not by the text
    priority: int = 0


class Trial(Record, frozen=True):
    """What merging the pull request would make of the base as it stands."""

    commit: str
    tree: str
    parent: str
    parent_tree: str


class PullRequest(Editable):
    """`head` is the last commit seen on the remote branch, and the lease of the next push."""

    number: int
    url: str
    head: str
    patch: str  # the ticket's patch that `head` carries
    parent: str  # the commit that `head` was built on
    base: str  # the branch that it asks to be merged into
    deadline: float = 0.0
    next_at: float = 0.0
    has_foreign_commits: bool = False
    is_outdated: bool = False
    green_looks: int = 0  # in a row
    is_green: bool = False
    expected: tuple[str, ...] = ()  # the checks that ran at the bottom of its stack
    is_ci_silent: bool = False  # and a person has been told why
    awaits_base: bool = False  # some of those do not run until it targets the base
    awaits_person: bool = False
    ready_on: Trial | None = None
    blamed: str = ""  # the head whose failure the builder has been told of
    heard: tuple[str, ...] = ()  # the remarks that the builder has been given
    heard_at: str = ""  # the head at which it was last given some
    balked_at: str = ""  # the head that the forge would not merge yet
    is_enqueued: bool = False
    is_closed: bool = False  # and a person knows it, so another may be opened
    refusals: tuple[str, ...] = ()
    said: str = ""
    told_of: str = ""  # what a person has heard that it needs
    is_settled: bool = False  # nothing is left to tidy on the forge


class IssueLink(Record, frozen=True):
    number: int | str  # the id; one that is a number is stored as one, which is what every release reads
    url: str
    told: str = ""  # the state of the ticket that the issue last heard of

    @classmethod
    def to(cls, issue_id: str, url: str) -> "IssueLink":
        is_number = issue_id.isascii() and issue_id.isdecimal() and not issue_id.startswith("0")
        return cls(int(issue_id) if is_number else issue_id, url)

    @property
    def id(self) -> str:
        return str(self.number)
