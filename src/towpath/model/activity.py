"""One thing that an agent did, whichever program it is."""

from typing import Literal, NamedTuple


class Activity(NamedTuple):
    kind: Literal["output", "said", "ran", "answered", "refused", "warning"]
    text: str
    allow: str = ""  # for a refusal: the setting that would allow it
