"""What there is to see. None of these changes anything."""
