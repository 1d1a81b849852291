"""Speed, as ratios within one run. `make bench` runs them all; `make bench ONLY=slots` runs one."""
