"""Towpath. Its modules are internal: the public interface is the command line, the settings and the JSON."""
