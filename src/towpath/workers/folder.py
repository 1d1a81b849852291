"""An attempt's folder: all that the engine and a supervisor share.

Whoever holds `lock` owns the attempt. `began` is written before the command starts, so no later owner starts it
again. `result.json` appears whole or not at all.
"""

from pathlib import Path
from typing import TypeVar

import msgspec

from towpath.model.attempt import SPEC_VERSION, Result, Spec
from towpath.model.order import Order
from towpath.model.problem import Problem
from towpath.model.record import Record
from towpath.model.ticket import Session
from towpath.model.usage import Usage
from towpath.system import bell, locks
from towpath.system.files import write_atomically

T = TypeVar("T")


class Progress(Record, frozen=True):
    """Enough for another supervisor to wind the attempt up."""

    checkout: str
    since: float
    pid: int = 0
    session: Session | None = None
    usage: Usage = Usage()
    place: str = ""  # for an attempt that was sent to a worker: where it is now
    heard: int = 0  # and how much of its log has arrived


class AttemptFolder:
    def __init__(self, state: Path, key: str) -> None:
        self.path = state / "attempts" / key
        self.lock = self.path / "lock"
        self.bell = self.path / "bell"
        self.log = self.path / "log"
        self.exchange = self.path / "exchange"  # the one part that the attempt's own programs may write
        self.program = self.path / "program"  # on a worker, the base's copy of an agent's own script

    def _read(self, name: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode((self.path / name).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):  # a power cut may leave a file empty
            return None

    def spec(self) -> Spec | None:
        spec = self._read("spec.json", Spec)
        if spec and spec.version > SPEC_VERSION:
            raise Problem(f"{self.path} was written by a newer Towpath.", "Upgrade Towpath.")
        return spec

    def order(self) -> Order | None:
        return self._read("order.json", Order)

    def result(self) -> Result | None:
        return self._read("result.json", Result)

    def progress(self) -> Progress | None:
        return self._read("began", Progress)

    def write(self, record: Spec | Order | Result | Progress) -> None:
        name = {Spec: "spec.json", Order: "order.json", Result: "result.json", Progress: "began"}[type(record)]
        write_atomically(self.path / name, msgspec.json.encode(record), durable=isinstance(record, Order | Result))

    def ask_to_stop(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / "stop").touch()
        bell.ring(self.bell)

    def must_stop(self) -> bool:
        return (self.path / "stop").exists()

    def is_on_a_worker(self) -> bool:
        return (self.path / "order.json").exists() and self.result() is None

    def is_live(self) -> bool:
        return locks.is_held(self.lock)
