"""What a forge says, in words that are the same for all of them."""

from typing import Literal

from towpath.model.record import Record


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


class CiCheck(Record, frozen=True):
    """The latest check run, status or job of one name. `handle` is the client's own, for fetching its log."""

    name: str
    state: Literal["passed", "pending", "failed"]
    summary: str = ""
    url: str = ""
    handle: str = ""


class Remark(Record, frozen=True):
    """A standing request for changes, or an unresolved thread. Its id changes when a trusted person adds to it."""

    id: str
    author: str
    text: str
    path: str = ""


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

    outcome: Literal["accepted", "not_yet", "needs_approval", "head_moved", "refused"]
    detail: str = ""


class Issue(Record, frozen=True):
    number: int
    url: str
    title: str
    body: str
    is_open: bool
    blocked_by: tuple[int, ...] = ()  # by the forge's own links, not by the text
