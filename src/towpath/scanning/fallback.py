"""detect-secrets' rules for vendors' keys, for machines that Kingfisher has no wheel for.

Its patterns are run directly. Its own driver keeps global settings, obeys ignore comments, skips a key that is
a call's argument, and can verify findings over the network.
"""

import base64
import re
from collections.abc import Iterator
from typing import Any

from detect_secrets.__version__ import VERSION
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector

from towpath.scanning import secrets
from towpath.scanning.secrets import Hit

# Not secrets, or covered by `secrets.py` with fewer false alarms.
_LEFT_OUT = ("IPPublic", "BasicAuth", "PrivateKey", "AWSKey", "Cloudant", "IbmCloudIam", "IbmCosHmac", "Softlayer")
_ENCODED = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{32,}+={0,2}")
_REST = re.compile(r"[\w-]*")


class Fallback:
    name = f"detect-secrets {VERSION}"

    def __init__(self) -> None:
        self._patterns = list(secrets.PREFIXED.items())  # to find them inside base64 too
        plugins: dict[str, Any] = get_mapping_from_secret_type_to_class()
        for what, plugin in sorted(plugins.items()):
            if issubclass(plugin, RegexBasedDetector) and not plugin.__name__.startswith(_LEFT_OUT):
                self._patterns += [(what, pattern) for pattern in plugin().denylist]

    def _matches(self, text: str) -> Iterator[tuple[int, str, str]]:
        for what, pattern in self._patterns:
            for match in pattern.finditer(text):
                value = match[0].strip(' \t\r\n"=:')
                start = text.index(value, match.start())
                rest = _REST.match(text, start + len(value))  # some patterns stop short of the key's end
                value += rest[0] if rest else ""
                is_inside_word = text[start - 1 : start].isalnum()
                if not is_inside_word and secrets.is_drawn(value):
                    yield start, what, value

    def scan(self, text: str) -> list[Hit]:
        found = [(offset, what, value, value) for offset, what, value in self._matches(text)]
        for match in _ENCODED.finditer(text):
            letters = match[0].rstrip("=")
            decoded = base64.b64decode(letters[: len(letters) - (len(letters) % 4 == 1)] + "==")
            if decoded.isascii():
                found += [(match.start(), what, value, match[0]) for _, what, value in self._matches(decoded.decode())]
        return secrets.located(text, found)
