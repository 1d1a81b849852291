"""An error is data: its kind, its cause, and what to do next."""

from collections.abc import Callable
from typing import Literal

from towpath.model.text import plain

Kind = Literal["refused", "input", "unmeasured"]
EXIT_STATUS: dict[Kind, int] = {"refused": 1, "input": 2, "unmeasured": 3}


class UserError(Exception):
    def __init__(self, cause: str, *hints: str, kind: Kind = "input") -> None:
        super().__init__(cause)
        self.cause = cause
        self.hints = hints
        self.kind = kind

    def __str__(self) -> str:
        return "\n".join((self.cause, *self.hints))

    def document(self) -> dict[str, object]:
        """As `--json`, HTTP and MCP all give it."""
        return {"error": {"kind": self.kind, "cause": plain(self.cause), "hints": list(map(plain, self.hints))}}


def as_problem(error: Exception, keep_trace: Callable[[], str]) -> UserError:
    """`keep_trace` is called only for a bug, and returns what to send with the report."""
    if isinstance(error, UserError):
        return error
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        return UserError(f"{error.strerror or error}{place}.", "No work was lost.", kind="unmeasured")
    hint = f"No work was lost. Please report it with {keep_trace()}"
    return UserError(f"Towpath has a bug: {error!r}", hint, kind="unmeasured")


def did_you_mean(word: str, choices: list[str]) -> str:
    """A sentence with a leading space that names the nearest choice, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word, choices, n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""
