"""What goes to the remote unreviewed: checkpoints, and the list of tickets."""
