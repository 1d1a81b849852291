"""Keeps a process that runs all night small."""

import ctypes


def return_freed() -> None:
    """glibc keeps freed memory for itself until it is asked. Other allocators have no such call."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
