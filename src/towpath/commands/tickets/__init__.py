"""Adding, editing and deciding on tickets."""
