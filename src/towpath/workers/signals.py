"""What a supervisor tells the engine before its attempt is over. Each signal is a file, so none is missed."""

import os
import time
from pathlib import Path

import msgspec

from towpath.model.event import Signal
from towpath.system import bell
from towpath.system.files import write_atomically


def send(state: Path, signal: Signal) -> bool:
    """Returns whether an engine is there to hear it."""
    folder = state / "signals"
    folder.mkdir(exist_ok=True)
    name = f"{signal.key}.{signal.kind}" + (f".{time.time_ns()}" if signal.text else "")
    write_atomically(folder / name, msgspec.json.encode(signal))
    return bell.ring(state / "engine.bell")


def collect(state: Path) -> list[Signal]:
    folder = state / "signals"
    signals = []
    for name in sorted(os.listdir(folder)) if folder.exists() else ():
        if not name.startswith("."):
            data = (folder / name).read_bytes()
            (folder / name).unlink()
            signals += [msgspec.json.decode(data, type=Signal)] if data else []
    return signals
