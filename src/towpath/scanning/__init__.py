"""Secrets, personal data and size: what may not land or leave."""
