"""Every place in a repository where work can hide, and whether that work is safe."""
