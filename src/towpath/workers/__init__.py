"""Attempts, and the detached supervisor that owns each."""
