"""What the engine, its attempts and other clones tell each other of a ticket. Their stored form must stay."""

from typing import Literal

from towpath.model.forge import IssueLink
from towpath.model.record import Record, replace
from towpath.model.usage import Usage

TRAILER = "Towpath-Ticket"
TICKET_ID = "the ticket's id"  # in the place of a path


class Origin(Record, frozen=True):
    """The item of a backlog that a ticket was made from, as it was when it was read."""

    format: str
    backlog: str  # a digest that tells one backlog from another
    key: str
    title: str
    digest: str
    file: str = ""  # the path in the repository at which landing marks the item as finished, if that is wanted
    status: str = ""  # what that backlog calls finished, where it is the person's to name


class Request(Record, frozen=True):
    """A ticket as a person writes it. An empty id is made from the title."""

    title: str
    id: str = ""
    body: str = ""
    writes: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    priority: int = 0
    source: str = ""
    issue: IssueLink | None = None
    accept: str = ""  # a command that must pass on the result
    accept_is_proposed: bool = False  # it is not the person's own, and they have not agreed to it yet
    refactor: bool = False
    follows: str = ""  # the ticket whose change its builder is shown
    reverts: str = ""  # the ticket that it undoes
    origin: Origin | None = None


def proposed(request: Request) -> Request:
    """As it is taken from anyone but the person."""
    return replace(request, accept_is_proposed=bool(request.accept))


class Answer(Record, frozen=True):
    """With no question, it is what the person told the ticket unasked."""

    question: str
    text: str


class Work(Record, frozen=True):
    """A commit, measured against its base. `patch` identifies the diff and is empty when the diff is."""

    base: str
    base_tree: str
    head: str
    tree: str
    patch: str = ""
    comments_only: bool = False
    markers: tuple[str, ...] = ()  # the files to which it adds conflict markers
    lines: int | None = None  # added and removed; None if some of the change is not text


class Doubt(Record, frozen=True):
    """Something in a change that may not land unasked."""

    kind: Literal["markers", "unpushed_pin", "other_branch", "outside"]
    text: str


class Repair(Record, frozen=True):
    """A conflict between `work` and the commit `onto`, for the builder to resolve."""

    work: Work
    onto: str
    paths: tuple[str, ...]
    rivals: tuple[str, ...] = ()


class Session(Record, frozen=True):
    """An agent's conversation. `total` is its running usage, for programs that report nothing else."""

    agent: str
    id: str
    total: Usage = Usage()
    folder: str = ""  # the checkout that it knows


def candidate_ref(ticket_id: str) -> str:
    return f"refs/towpath/candidates/{ticket_id}"


def checkpoint_ref(name: str) -> str:
    return f"refs/towpath/checkpoints/{name}"


class Owner(Record, frozen=True):
    clone: str
    host: str


class LedgerEntry(Record, frozen=True):
    """A ticket as the remote lists it for other clones. `added_at` tells a ticket from a later one with the same id."""

    id: str
    added_at: float
    owner: Owner
    epoch: int = 0
    closed: Literal["landed", "cancelled"] | None = None
    request: Request | None = None
    order: int = 0
    answers: tuple[Answer, ...] = ()
    vendors: tuple[str, ...] = ()
    shipped: tuple[str, ...] = ()  # a commit on its remote branch that holds nothing of a person's


class Objection(Record, frozen=True):
    """Why the scanner keeps something from landing or leaving. It never holds the secret itself."""

    kind: Literal["secret", "personal_data", "copy", "size", "unpushed"]
    path: str
    line: int = 0
    what: str = ""
    fingerprint: str = ""

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''} ({self.what})"
