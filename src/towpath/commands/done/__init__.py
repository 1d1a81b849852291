"""`towpath done`."""
