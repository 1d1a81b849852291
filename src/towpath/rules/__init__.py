"""All policy: state, event and time in; new state and jobs out. No clock, no I/O."""
