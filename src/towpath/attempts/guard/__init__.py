"""Keeps attempts from changing the person's checkout, and what all worktrees share."""
