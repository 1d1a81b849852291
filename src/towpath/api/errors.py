"""An error as a document, the same as the command line's."""

import logging

from towpath.model.problem import Kind, Problem
from towpath.model.record import Record
from towpath.model.text import plain
from towpath.operations.project import Missing

_STATUS: dict[Kind, int] = {"input": 400, "refused": 409, "unmeasured": 503}


class Error(Record, frozen=True):
    kind: Kind
    cause: str
    hints: list[str]


class Failure(Record, frozen=True):
    error: Error


class Rejected(Problem):
    """A request that never reached an operation."""

    def __init__(self, status: int, cause: str, *hints: str) -> None:
        super().__init__(cause, *hints, kind="refused" if status in (401, 403) else "input")
        self.status = status


def explained(error: Exception) -> tuple[int, Failure]:
    """With the HTTP status that fits."""
    if isinstance(error, Problem):
        problem = error
        status = error.status if isinstance(error, Rejected) else _STATUS[error.kind]
        status = 404 if isinstance(error, Missing) else status
    elif isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        status, problem = 503, Problem(f"{error.strerror or error}{place}.", "No work was lost.", kind="unmeasured")
    else:
        logging.getLogger("towpath").error("Towpath has a bug.", exc_info=error)
        hint = "No work was lost. Please report it with what the server printed."
        status, problem = 500, Problem(f"Towpath has a bug: {error!r}", hint, kind="unmeasured")
    return status, Failure(Error(problem.kind, plain(problem.cause), list(map(plain, problem.hints))))
