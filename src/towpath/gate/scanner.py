"""The one scanner of this process. When it fails it raises, so that nothing passes unread."""

import threading
from contextlib import suppress
from functools import cache
from typing import Protocol

from towpath.model.problem import Problem
from towpath.model.text import one_line
from towpath.rules import secrets
from towpath.rules.secrets import Hit

_loading = threading.Lock()


class Scanner(Protocol):
    name: str

    def scan(self, text: str) -> list[Hit]: ...


@cache
def _load() -> Scanner:
    try:
        from towpath.gate.kingfisher import Kingfisher
    except ImportError:
        from towpath.gate.fallback import Fallback

        return Fallback()
    return Kingfisher()


def _failed(cause: str) -> Problem:
    return Problem(f"The secret scanner {cause}, so nothing may land or be pushed.", kind="unmeasured")


def load() -> Scanner:
    with _loading:
        try:
            return _load()
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in native code is not an Exception
            raise _failed(f"could not start ({type(error).__name__}: {one_line(str(error))})") from None


def load_aside() -> None:
    """A failure is reported by the first scan."""

    def quietly() -> None:
        with suppress(Problem):
            load()

    threading.Thread(target=quietly, daemon=True).start()


def scan(path: str, text: str) -> list[Hit]:
    """`path` only says what sort of file the text is from."""
    scanner = load()
    try:
        return secrets.find(path, text, scanner.scan(text))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise _failed(f"failed with {type(error).__name__}") from None  # its message may quote the text
