"""The operating system: files, locks, processes and folders."""
