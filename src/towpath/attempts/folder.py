"""An attempt's folder: all that the engine and a supervisor share.

Whoever holds `lock` owns the attempt. `began` is written before the command starts, so no later owner starts it
again. `result.json` appears whole or not at all.
"""

import time
from pathlib import Path
from typing import Literal

import msgspec

from towpath.attempts.messages import AttemptRequest
from towpath.core.events import Signal
from towpath.model import Record, Result, Session, Spec, Usage, UserError
from towpath.model.attempt import SPEC_VERSION
from towpath.system import locks, wake_pipe
from towpath.system.files import names_in, read_record, write_atomically


class Progress(Record, frozen=True):
    """Enough for another supervisor to wind the attempt up."""

    checkout: str
    since: float
    pid: int = 0
    session: Session | None = None
    usage: Usage = Usage()
    place: str = ""  # for an attempt that was sent to a worker: where it is now
    heard: int = 0  # and how much of its log has arrived


class Readiness(Record, frozen=True):
    """How far its checkout has come, if that takes any time. `after` and `waited` are seconds since its start."""

    phase: Literal["waiting", "setting up", "ready"]
    after: float = 0.0
    waited: float = 0.0


_NAMES = {
    Spec: "spec.json",
    AttemptRequest: "order.json",
    Result: "result.json",
    Progress: "began",
    Readiness: "readiness",
}


class AttemptFolder:
    def __init__(self, state_dir: Path, key: str) -> None:
        self.path = state_dir / "attempts" / key
        self.lock = self.path / "lock"
        self.pipe = self.path / "bell"
        self.log = self.path / "log"
        self.exchange = self.path / "exchange"  # the one part that the attempt's own programs may write
        self.program = self.path / "program"  # on a worker, the base's copy of an agent's own script

    def spec(self) -> Spec | None:
        spec = read_record(self.path / "spec.json", Spec)
        if spec and spec.version > SPEC_VERSION:
            raise UserError(f"{self.path} was written by a newer Towpath.", "Upgrade Towpath.")
        return spec

    def request(self) -> AttemptRequest | None:
        return read_record(self.path / "order.json", AttemptRequest)

    def result(self) -> Result | None:
        return read_record(self.path / "result.json", Result)

    def progress(self) -> Progress | None:
        return read_record(self.path / "began", Progress)

    def readiness(self) -> Readiness | None:
        return read_record(self.path / "readiness", Readiness)

    def write(self, record: Spec | AttemptRequest | Result | Progress | Readiness) -> None:
        path = self.path / _NAMES[type(record)]
        write_atomically(path, msgspec.json.encode(record), durable=isinstance(record, AttemptRequest | Result))

    def ask_to_stop(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / "stop").touch()
        wake_pipe.ring(self.pipe)

    def must_stop(self) -> bool:
        return (self.path / "stop").exists()

    def is_on_a_worker(self) -> bool:
        return (self.path / "order.json").exists() and self.result() is None

    def is_live(self) -> bool:
        return locks.is_held(self.lock)


def send_signal(state_dir: Path, signal: Signal) -> bool:
    """News before an attempt is over. Each is a file, so none is missed. Returns whether an engine hears it."""
    folder = state_dir / "signals"
    folder.mkdir(exist_ok=True)
    name = f"{signal.key}.{signal.kind}" + (f".{time.time_ns()}" if signal.text else "")
    write_atomically(folder / name, msgspec.json.encode(signal))
    return wake_pipe.ring(state_dir / "engine.bell")


def collect_signals(state_dir: Path) -> list[Signal]:
    paths = [state_dir / "signals" / name for name in names_in(state_dir / "signals") if not name.startswith(".")]
    signals = []
    for path in paths:
        signals.append(read_record(path, Signal))
        path.unlink()
    return list(filter(None, signals))
