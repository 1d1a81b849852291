"""The bases of all stored data. Unknown fields are skipped and missing ones defaulted, so one can be added freely."""

from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from dataclasses import replace  # the one whose keywords mypy checks
else:
    from msgspec.structs import replace

__all__ = ["Editable", "Record", "replace"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    pass


class Editable(msgspec.Struct, omit_defaults=True):
    """A part of the state. Only a transaction changes one, and only its own copy."""
