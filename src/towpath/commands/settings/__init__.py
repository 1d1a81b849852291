"""Writing towpath.toml, reading it and completing it."""
