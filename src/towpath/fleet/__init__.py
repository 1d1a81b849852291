"""Attempts on other machines. Temporal carries orders and news; work travels as commits, through the remote."""
