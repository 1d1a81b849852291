"""Saving work, finding it again and cleaning up after it."""
