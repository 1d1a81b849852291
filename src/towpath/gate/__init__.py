"""The one gate for all that lands or leaves the machine."""
