"""Fingerprints, and the list of those that a person has allowed. It is in no checkout, so no commit adds to it."""

import hashlib
import re
from collections.abc import Iterable

from towpath.git import Repo, encode
from towpath.model import UserError
from towpath.system.files import write_atomically

FINGERPRINT = re.compile(r"[0-9a-f]{16}")
_FILE = "allowed"
_GUESSABLE = 20  # characters


def fingerprint(kind: str, path: str, value: str = "") -> str:
    """The same in every commit and clone, and on any line. For a short password it is slow, to hinder guessing."""
    rounds = 20_000 if 0 < len(value) < _GUESSABLE else 1
    return hashlib.pbkdf2_hmac("sha256", value.encode("utf-8", "replace"), encode(f"{kind}\0{path}"), rounds, 8).hex()


def allowed(repo: Repo) -> frozenset[str]:
    try:
        return frozenset((repo.state_dir / _FILE).read_text(errors="replace").split())
    except FileNotFoundError:
        return frozenset()
    except OSError as error:
        raise UserError(f"Cannot read {repo.state_dir / _FILE}: {error.strerror}.", kind="unmeasured") from None


def allow(repo: Repo, fingerprints: Iterable[str]) -> None:
    new = set(fingerprints)
    if not all(map(FINGERPRINT.fullmatch, new)):  # not quoted, as it may be the secret itself, pasted by mistake
        raise UserError("That is not a fingerprint: one has 16 characters, 0-9 and a-f.")
    with repo.locked(_FILE):
        lines = "".join(f"{each}\n" for each in sorted(allowed(repo) | new))
        write_atomically(repo.state_dir / _FILE, lines.encode(), durable=True)
