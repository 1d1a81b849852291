"""A CI job, whichever service runs it, and the few shapes that YAML gives."""

from collections.abc import Callable
from typing import NamedTuple

from towpath.model import UserError

Table = dict[str, object]
Load = Callable[[str], Table]  # a YAML file by its path in the repository; empty if there is none
UNKNOWN = "\0"  # stands in a text for a value that only the CI machine has
MOST_STEPS = 1000
_DEEPEST = 5


class Step(NamedTuple):
    script: str
    folder: str = ""
    env: dict[str, str] = {}
    obstacle: str = ""  # why it cannot be taken, if that is known already
    action: str = ""  # what it uses, if it has no script


class Job(NamedTuple):
    file: str
    name: str
    steps: list[Step]
    is_for_changes: bool = True  # and not only for a release, a timer or a button
    is_on_linux: bool = True
    services: tuple[str, ...] = ()
    elsewhere: str = ""  # the workflow of another repository that has its steps

    @property
    def place(self) -> str:
        return f"{self.file}, job {self.name}"


def table(value: object, depth: int = 0) -> Table:
    """With YAML's merge key applied."""
    if not isinstance(value, dict):
        return {}
    merged: Table = {}
    for other in reversed(items(value.get("<<"))[:_DEEPEST] if depth < _DEEPEST else []):
        merged |= table(other, depth + 1)
    return merged | {key: each for key, each in value.items() if key != "<<"}


def items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


class Allowance:
    """Aliases and calls let a short file stand for any number of steps."""

    def __init__(self, file: str) -> None:
        self._file, self._left = file, 20 * MOST_STEPS

    def spend(self) -> None:
        self._left -= 1
        if self._left < 0:
            raise UserError(f"{self._file} expands to too many steps to be read.")
