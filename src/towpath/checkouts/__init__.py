"""Tickets' worktrees, and the scratch checkouts of checks and reviews."""
