"""The demo: a small project, its tickets, and a script that plays the agents."""
