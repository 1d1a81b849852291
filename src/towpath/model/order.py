"""What the engine and a worker say to each other through Temporal. No file's contents are in it."""

from towpath.model.attempt import Result, Spec
from towpath.model.record import Record
from towpath.model.settings import Settings
from towpath.model.usage import Usage


class Order(Record, frozen=True):
    """`ref` is this attempt's alone. It starts at `envelope`, a commit that reaches all that the attempt needs."""

    id: str
    engine: str
    spec: Spec
    ref: str
    envelope: str
    checkpoint: str = ""  # the ticket's worktree, for an attempt that runs in it
    allowed: tuple[str, ...] = ()  # false alarms
    round: int = 0  # how often a worker has passed it up


class Release(Record, frozen=True):
    """A ticket has closed, so its worktree may go."""

    ticket: str
    settings: Settings


class Pulse(Record, frozen=True):
    """A heartbeat. Temporal keeps only the latest, so each repeats the end of the log, which begins at `offset`."""

    worker: str
    has_begun: bool = False
    offset: int = 0
    log: str = ""
    usage: Usage = Usage()
    pushed: str = ""
    alerts: tuple[str, ...] = ()


class Delivery(Record, frozen=True):
    """With no result, the worker had no room and started nothing."""

    pulse: Pulse
    result: Result | None = None
