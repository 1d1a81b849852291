"""The loop, and the handlers that perform its jobs."""
