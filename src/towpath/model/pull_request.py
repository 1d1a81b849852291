"""A ticket's ties to the forge."""

from towpath.model.record import Record


class Trial(Record, frozen=True):
    """What merging the pull request would make of the base as it stands."""

    commit: str
    tree: str
    parent: str
    parent_tree: str


class PullRequest(Record, frozen=True):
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
    told_of_approval: bool = False
    is_settled: bool = False  # nothing is left to tidy on the forge


class IssueLink(Record, frozen=True):
    number: int
    url: str
    told: str = ""  # the state of the ticket that the issue last heard of
