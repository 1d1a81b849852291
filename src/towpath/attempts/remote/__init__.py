"""Attempts on other machines. Temporal carries the requests, and the git remote the work."""
