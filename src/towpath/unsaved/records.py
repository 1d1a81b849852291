"""A holding is one place where work may be: what was read there, and how safe it is."""

from typing import Literal

from towpath.model import Record

Disposition = Literal["integrated", "published", "local_only", "uncommitted", "unknown"]
Verdict = Literal["converged", "unconverged", "unknown"]
EXIT_STATUS: dict[Verdict, int] = {"converged": 0, "unconverged": 1, "unknown": 3}

ANOTHERS = "it belongs to another repository, of which this one is probably a copy"


class Holding(Record, frozen=True, omit_defaults=False):
    kind: str
    identity: str
    disposition: Disposition
    at_risk: bool
    evidence: str
    remedy: str = ""
    since: float | None = None  # the time of its oldest unsaved work
    follows: str | None = None  # a clean worktree is as safe as the holding of this identity
    within: str | None = None  # the submodule or nested repository that it belongs to
    ticket: str | None = None


class Convergence(Record, frozen=True, omit_defaults=False):
    verdict: Verdict
    holdings: list[Holding]
    tallies: dict[str, int]
    fetched: bool = False
    as_of: str = ""  # how fresh the knowledge of the remotes is, as a phrase
    notes: tuple[str, ...] = ()


class Root(Record, frozen=True):
    """Something that keeps an object alive. `commit` is empty if the object is no commit, nor a tag of one."""

    kind: str
    name: str
    target: str
    ref: str = ""
    commit: str = ""
    about: str = ""


class Standing(Record, frozen=True):
    """Where a commit is, apart from here."""

    disposition: Disposition
    where: str = ""  # the base or remote that has it; for `unknown`, what went wrong
    by_content: bool = False
    unpushed: int = 0
    capped: bool = False  # counting stopped early
    oldest: float | None = None


class Place(Record, frozen=True):
    """A checkout, as its repository lists it. `head` is empty before the first commit."""

    path: str
    git_dir: str
    head: str = ""
    branch: str = ""
    is_main: bool = False
    locked: str | None = None
    problem: str = ""


class Files(Record, frozen=True):
    """What a checkout holds that its HEAD does not."""

    staged: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    untracked: tuple[str, ...] = ()
    conflicted: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()  # those of `modified` that the index tells git not to look at
    stranded: tuple[str, ...] = ()  # folders of submodules that were never checked out, yet have files
    repositories: tuple[str, ...] = ()
    not_work: tuple[str, ...] = ()  # what `git add -A` would take and should not
    operation: str = ""
    index_locked: bool = False
    sparse: bool = False
    case_blind: bool = False  # git is told to ignore case, on a disk that does not
    oldest: float | None = None
    saved_in: str = ""  # the pushed checkpoint that has exactly these contents
    problem: str = ""

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.conflicted, *self.staged, *self.modified, *self.untracked, *self.stranded)))


class Disposal(Record, frozen=True, omit_defaults=False):
    """What clean-up did with a worktree or a branch, or would do."""

    kind: Literal["worktree", "branch"]
    identity: str
    action: Literal["removed", "would_remove", "kept", "failed"]
    reason: str
    remedy: str = ""
    ticket: str | None = None
    branch: str | None = None  # the branch that goes with it
    archived: tuple[str, ...] = ()
    attic: str | None = None
    saved: tuple[str, ...] = ()  # what goes to the attic; a folder ends in a slash
    freed_bytes: int = 0
    warning: str = ""  # why the branch of a removed worktree stays


class PastRetention(Record, frozen=True, omit_defaults=False):
    """Logs, attic folders or archive refs. Only copies are listed apart, and go only when that is asked for."""

    kind: str
    only_copies: bool
    action: Literal["removed", "would_remove", "kept"]
    count: int
    bytes: int
    names: list[str]


class Cleaning(Record, frozen=True, omit_defaults=False):
    applied: bool
    items: list[Disposal]
    freed_bytes: int
    not_looked_at: int = 0  # worktrees that only --all covers
    problems: tuple[str, ...] = ()
    past_retention: tuple[PastRetention, ...] = ()
