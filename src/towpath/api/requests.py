"""What clients send, over HTTP or MCP."""

from typing import Annotated

from msgspec import Meta, Struct

from towpath.model import Request, replace
from towpath.model.text import MOST_BODY, MOST_ID, MOST_PATTERNS, MOST_TITLE

Offset = Annotated[int, Meta(ge=0, le=2**53)]
Limit = Annotated[int, Meta(ge=1, le=1000)]
Name = Annotated[str, Meta(min_length=1, max_length=MOST_ID, description="A ticket's id.")]
Title = Annotated[str, Meta(min_length=1, max_length=MOST_TITLE, description="What should change, in one line.")]
Body = Annotated[str, Meta(max_length=MOST_BODY, description="What to do, and how to tell that it is done.")]
Writes = Annotated[
    tuple[str, ...], Meta(max_length=MOST_PATTERNS, description="The paths or globs that it will change, like src/**.")
]
After = Annotated[tuple[Name, ...], Meta(max_length=1000, description="The tickets that must land first.")]
Priority = Annotated[int, Meta(ge=-(10**9), le=10**9, description="Higher goes first.")]
Accept = Annotated[str, Meta(max_length=10_000, description="A shell command that must pass on the result.")]
Refactor = Annotated[bool, Meta(description="It changes no behaviour, so no test need fail without it.")]
WithDependents = Annotated[
    bool | None, Meta(description="Also revert the landed tickets that depend on it, and cancel the open ones.")
]
Since = Annotated[float, Meta(ge=0, le=1e11, description="In Unix seconds. By default, last night.")]


class Strict(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class NewTicket(Strict, frozen=True):
    title: Title
    id: Annotated[str, Meta(max_length=MOST_ID, description="By default it is made from the title.")] = ""
    body: Body = ""
    writes: Writes = ()
    after: After = ()
    priority: Priority = 0
    accept: Accept = ""
    refactor: Refactor = False

    def request(self) -> Request:
        request = Request(self.title, self.id, self.body, self.writes, self.after, self.priority)
        return replace(request, accept=self.accept, refactor=self.refactor)


NewTickets = Annotated[list[NewTicket], Meta(min_length=1, max_length=1000)]


class Changes(Strict, frozen=True):
    """What is left out stays as it is."""

    title: Title | None = None
    body: Body | None = None
    writes: Writes | None = None
    after: After | None = None
    priority: Priority | None = None
    accept: Accept | None = None
    refactor: Refactor | None = None


class Undoing(Strict, frozen=True):
    with_dependents: WithDependents = None


class Decision(Strict, frozen=True):
    """`text` is the answer, the reason or what is told. With `patch`, it is refused if the work has changed since."""

    text: Annotated[str, Meta(max_length=MOST_BODY)] | None = None
    patch: Annotated[str, Meta(max_length=200)] | None = None
