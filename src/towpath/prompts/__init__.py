"""What agents are told. The templates are the Markdown files here."""
