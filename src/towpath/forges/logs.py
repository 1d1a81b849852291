"""The end of a CI job's log, without the runner's own markup."""

import re
import time
from collections.abc import Iterable

from towpath.model.text import plain

MOST_BYTES = 256_000
_MOST_SECONDS = 120
_MARKUP = re.compile(r"section_(?:start|end):\d+:\S*\n|^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


def end_of(chunks: Iterable[bytes]) -> str:
    kept, is_cut, deadline = b"", False, time.monotonic() + _MOST_SECONDS
    for chunk in chunks:
        is_cut = is_cut or len(kept) + len(chunk) > MOST_BYTES
        kept = (kept + chunk)[-MOST_BYTES:]
        if time.monotonic() > deadline:
            kept = kept.rpartition(b"\n")[0]
            break
    # Half a line could be half a secret, which no scanner would know.
    return _MARKUP.sub("", plain((kept.partition(b"\n")[2] if is_cut else kept).decode("utf-8", "replace")))
