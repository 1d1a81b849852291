"""Starting and steering the engine."""
