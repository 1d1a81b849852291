"""Kingfisher's rules for vendors' keys. Only `scan` is ever called: validating a finding would send it out."""

import re
from contextlib import ExitStack, suppress

from kingfisher_sdk import Rules, Scanner, __version__

from towpath.scanning.secrets import Hit
from towpath.system import locks
from towpath.system.files import cache_folder

# These cannot tell an example from a password. `secrets.py` covers the same ground.
_REPLACED = ("generic-credential-uri", "curl-auth-user", "curl-auth-header")


class Kingfisher:
    name = f"Kingfisher {__version__}"

    def __init__(self) -> None:
        folder = cache_folder() / "scanner"
        with ExitStack() as stack:
            with suppress(OSError):  # without a cache it is only slower
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                stack.enter_context(locks.holding(folder / "compile.lock"))  # one compiles, and the others load that
            self._scanner = Scanner(Rules(cache_dir=folder))  # given no policy, it obeys no ignore comment

    def scan(self, text: str) -> list[Hit]:
        data = text.encode("utf-8", "replace")
        hits = []
        for finding in self._scanner.scan(data):
            rule = re.sub(r"^(?:betterleaks\.|kingfisher\.|veles\.secrets/)", "", finding.rule_id)
            if finding.visible and rule not in _REPLACED:
                place, value = finding.location, finding.secret
                written = data[place["start_offset"] : place["end_offset"]].decode("utf-8", "ignore")
                hits.append(Hit(place["line"], rule, value, written if finding.is_base64_encoded else value))
        return hits
