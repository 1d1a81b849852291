"""The git program, through one runner."""
