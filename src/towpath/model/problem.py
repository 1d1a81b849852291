"""An error is data: its kind, its cause, and what to do next."""

from typing import Literal

Kind = Literal["refused", "input", "unmeasured"]
EXIT_STATUS: dict[Kind, int] = {"refused": 1, "input": 2, "unmeasured": 3}


class Problem(Exception):
    def __init__(self, cause: str, *hints: str, kind: Kind = "input") -> None:
        super().__init__(cause)
        self.cause = cause
        self.hints = hints
        self.kind = kind

    def __str__(self) -> str:
        return "\n".join((self.cause, *self.hints))


def did_you_mean(word: str, choices: list[str]) -> str:
    """A sentence with a leading space that names the nearest choice, or nothing."""
    import difflib

    nearest = difflib.get_close_matches(word, choices, n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]}?" if nearest else ""
