"""Each thing that a user can ask or do, defined once for every surface."""
