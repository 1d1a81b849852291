from support.forges import forge, gitea  # noqa: F401
