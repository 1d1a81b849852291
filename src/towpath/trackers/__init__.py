"""Adapters for the places where issues are kept."""
