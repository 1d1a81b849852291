"""An error as a document, the same as the command line's."""

import logging

import msgspec

from towpath.commands.project import Missing
from towpath.model import Record, UserError
from towpath.model.errors import Kind, as_problem

_STATUS: dict[Kind, int] = {"input": 400, "refused": 409, "unmeasured": 503}


class Error(Record, frozen=True):
    kind: Kind
    cause: str
    hints: list[str]


class Failure(Record, frozen=True):
    error: Error


class Rejected(UserError):
    """A request that never reached an operation."""

    def __init__(self, status: int, cause: str, *hints: str) -> None:
        super().__init__(cause, *hints, kind="refused" if status in (401, 403) else "input")
        self.status = status


def explained(error: Exception) -> tuple[int, Failure]:
    """With the HTTP status that fits."""

    def log_trace() -> str:
        logging.getLogger("towpath").error("Towpath has a bug.", exc_info=error)
        return "what the server printed."

    problem = as_problem(error, log_trace)
    return _status(error, problem.kind), msgspec.convert(problem.document(), Failure)


def _status(error: Exception, kind: Kind) -> int:
    if isinstance(error, Rejected):
        return error.status
    if isinstance(error, Missing):
        return 404
    return _STATUS[kind] if isinstance(error, UserError | OSError) else 500
