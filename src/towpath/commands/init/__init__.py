"""`towpath init`: guesses the settings from a project's files and its CI, and tries them."""
