"""What the engine and a worker say to each other through Temporal. No file's contents are in it."""

from towpath.model import Record, Result, Settings, Spec, Usage


class AttemptRequest(Record, frozen=True):
    """`ref` is this attempt's alone. It starts at `envelope`, a commit that reaches all that the attempt needs."""

    id: str
    engine: str
    spec: Spec
    ref: str
    envelope: str
    checkpoint: str = ""  # the ticket's worktree, for an attempt that runs in it
    allowed: tuple[str, ...] = ()  # false alarms
    round: int = 0  # how often a worker has passed it up
    key: str = ""  # set where the ref holds its commits encrypted
    floor: tuple[str, ...] = ()  # then, the commits under them that the remote has


class ReleaseRequest(Record, frozen=True):
    """A ticket has closed, so its worktree may go."""

    ticket: str
    settings: Settings


class Heartbeat(Record, frozen=True):
    """Temporal keeps only the latest, so each repeats the end of the log, which begins at `offset`."""

    worker: str
    has_begun: bool = False
    offset: int = 0
    log: str = ""
    usage: Usage = Usage()
    pushed: str = ""
    alerts: tuple[str, ...] = ()
    is_setting_up: bool = False


class AttemptReply(Record, frozen=True, rename={"heartbeat": "pulse"}):
    """With no result, the worker had no room and started nothing."""

    heartbeat: Heartbeat
    result: Result | None = None
