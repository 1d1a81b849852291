"""Evidence on the real history of other projects: `make history CLONES="../one ../two"`."""
