"""Adapters that start an agent program and read what it says."""
