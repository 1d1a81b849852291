"""Reads the steps that test a project from its CI definitions."""
