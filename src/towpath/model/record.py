"""The base of all stored data."""

import msgspec
from msgspec.structs import replace

__all__ = ["Record", "replace"]


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Unknown fields are skipped and missing ones defaulted, so a field with a default can be added freely."""
