"""A finding of the gate."""

from typing import Literal

from towpath.model.record import Record


class Objection(Record, frozen=True):
    """Why the gate keeps something from landing or leaving. It never holds the secret itself."""

    kind: Literal["secret", "personal_data", "copy", "size"]
    path: str
    line: int = 0
    what: str = ""
    fingerprint: str = ""

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''} ({self.what})"
