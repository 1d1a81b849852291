"""An attempt is one run of an agent or a command, under a supervisor that outlives the engine."""
