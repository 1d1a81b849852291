"""What every agent program looks like to the supervisor. An adapter lives for one start of the program."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import msgspec

from towpath.model import Activity, Agent, Command, Session, Usage
from towpath.model.attempt import Report, Role, Trouble

_DEEPEST = 200


@dataclass(frozen=True)
class Invocation:
    name: str
    agent: Agent
    role: Role
    folder: Path  # outside the checkout, for files that the program reads or writes
    session: Session | None = None
    project_commands: tuple[Command, ...] = ()
    most_usd: float | None = None
    is_confined: bool = False  # by Towpath's sandbox
    cache: str = ""  # the folder for its commands' caches

    @property
    def writes(self) -> bool:
        return self.role == "write"

    @property
    def table(self) -> str:
        """Where this agent is set in towpath.toml."""
        return f"agents.{self.name}"

    @property
    def variables(self) -> dict[str, str]:
        return {**os.environ, **self.agent.env}

    @property
    def git_dir(self) -> Path | None:
        """The repository's common git directory, under which attempts keep their folders."""
        return next((path for path in self.folder.parents if (path / "HEAD").is_file()), None)


@dataclass
class AgentState:
    """What the program has told us so far. `usage` is of this start alone."""

    session: Session | None = None
    usage: Usage = field(default_factory=Usage)
    report: Report = field(default_factory=Report)
    trouble: Trouble | None = None
    hopeless: bool = False  # the program would go on retrying, to no end
    completed: bool = False
    over_budget: bool = False
    error: str = ""
    cut_short: list[str] = field(default_factory=list)  # commands that the program killed before they had ended


class Adapter(Protocol):
    state: AgentState

    def __init__(self, call: Invocation) -> None: ...

    @staticmethod
    def describe(agent: Agent, *, is_confined: bool) -> str:
        """What the agent may do, to follow its name in a sentence."""

    @staticmethod
    def interactive(agent: Agent, session_id: str | None) -> list[str] | None:
        """The arguments that open the session, or a new one, for a person. Not every program has any.

        A person answers the prompts then, so our permissions stay out, and so do `args`, which may be headless ones.
        """

    def launch(self) -> tuple[list[str], dict[str, str]]:
        """The arguments, and variables to add. The prompt goes to standard input."""

    def hear(self, line: str, *, stderr: bool) -> Iterator[Activity]: ...

    def conclude(self) -> None:
        """The process tree has ended."""


def json_object(line: str) -> dict[str, Any] | None:
    try:
        value = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError):
        return None
    return value if isinstance(value, dict) and _is_shallow(value) else None


def _is_shallow(value: object) -> bool:
    """What the decoder could just manage would overflow the stack of whoever prints it."""
    level = [value]
    for _ in range(_DEEPEST):
        inside = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [item for items in inside for item in items]
        if not level:
            return True
    return False


def part(value: object, *keys: str) -> dict[str, Any]:
    """The object under these keys, or an empty one: the programs' formats change quickly."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def parts(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def number(value: object) -> float | None:
    return (
        float(value) if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15 else None
    )


def usage_from(counts: dict[str, Any], names: tuple[str, str, str, str], cost: str = "") -> Usage:
    """`names` are the program's own for input, output, cache reads and cache writes."""
    fresh, output, read, written = (int(number(counts.get(name)) or 0) for name in names)
    return Usage(fresh, output, read, written, number(counts.get(cost)))
