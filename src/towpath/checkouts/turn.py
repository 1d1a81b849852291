"""An attempt's wait for a checkout, and its turn to run `setup`. Only so many installs run on a machine at once."""

import os
import time
from collections.abc import Callable
from typing import Literal

from towpath.model import Settings, UserError
from towpath.system import locks
from towpath.system.files import in_state_folder

Phase = Literal["waiting", "setting up", "ready"]
_POLL = 0.04


class Stopped(UserError):
    """The attempt was told to stop while it waited."""


class Turn:
    def __init__(
        self, settings: Settings, must_stop: Callable[[], bool] = bool, tell: Callable[[Phase], None] = lambda _: None
    ) -> None:
        self._settings = settings
        self.must_stop = must_stop
        self._tell = tell
        self._phase: Phase = "ready"
        self._slot: int | None = None
        self.waited = 0.0

    def enter(self, phase: Phase) -> None:
        if phase != self._phase:
            self._phase = phase
            self._tell(phase)

    def pause(self) -> None:
        """Whichever of several locks comes free first will do, and the kernel cannot wait for that."""
        if self.must_stop():
            raise Stopped("Stopped while it waited for a checkout.")
        self.enter("waiting")
        began = time.monotonic()
        time.sleep(_POLL)
        self.waited += time.monotonic() - began

    def may_install(self) -> bool:
        """If so, the slot is kept until `end`."""
        if self._slot is None and self._settings.setup:
            paths = (in_state_folder("installs") / str(n) for n in range(self._settings.setup_slots or 1))
            self._slot = next((lock for path in paths if (lock := locks.acquire(path, wait=False)) is not None), None)
            return self._slot is not None
        return True

    def end(self) -> None:
        if self._slot is not None:
            os.close(self._slot)
            self._slot = None
