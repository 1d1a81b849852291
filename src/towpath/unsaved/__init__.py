"""Finds work that is on this disk only, and reclaims worktrees that hold none."""
