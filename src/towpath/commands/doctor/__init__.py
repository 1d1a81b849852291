"""`towpath doctor`."""
