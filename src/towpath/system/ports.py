"""Blocks of ten ports, each one checkout's alone, across all of this user's repositories."""

import errno
import socket
import zlib
from pathlib import Path

from towpath.model import UserError
from towpath.system import locks
from towpath.system.files import in_state_folder, state_folder

BLOCK = 10
_FIRST, _BLOCKS = 12000, 2000  # ends below the range that the kernel hands out


def reserve(checkout: Path) -> int:
    """The block stays reserved for as long as the checkout's folder exists."""
    registry = in_state_folder("ports")
    start = zlib.crc32(bytes(checkout))
    with locks.holding(registry / "lock"):
        for step in range(_BLOCKS):
            port = _FIRST + (start + step) % _BLOCKS * BLOCK
            claim = registry / str(port)
            if (not claim.exists() or claim.readlink() == checkout) and _are_free(port):
                claim.unlink(missing_ok=True)
                claim.symlink_to(checkout)
                return port
    raise UserError("No block of ten ports is free.", "Reclaim old worktrees:  towpath clean")


def release(port: int, checkout: Path) -> None:
    claim = state_folder() / "ports" / str(port)
    if claim.is_symlink() and claim.readlink() == checkout:
        claim.unlink(missing_ok=True)


def _are_free(first: int) -> bool:
    for port in range(first, first + BLOCK):
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:
                    return False
    return True
