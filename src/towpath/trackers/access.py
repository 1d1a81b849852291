"""A tracker's address and token. Both come from the person's environment, which a cloned repository cannot set."""

import os
import re
from urllib.parse import urlsplit

from towpath.forges.address import is_loopback
from towpath.model import UserError


def token(variable: str, table: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):  # it may be the token itself, so it is not repeated
        raise UserError(f"token_env under [{table}] is not a variable's name.", "Name the variable that has the token.")
    value = os.environ.get(variable, "").strip()
    if not value:
        raise UserError(f"There is no token for {table.title()} in {variable}.", "Put one there.")
    if not re.fullmatch(r"[!-~]+", value):
        raise UserError(f"The token in {variable} has spaces or odd characters in it.", "Copy it again.")
    return value


def address(variable: str, default: str = "") -> str:
    value = os.environ.get(variable, "").strip().rstrip("/") or default
    value = value if "://" in value else f"https://{value}"
    try:
        parts = urlsplit(value)
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname or ""))
        if is_safe and parts.hostname and parts.port != 0 and not (parts.username or parts.query):
            return value
    except ValueError:
        pass
    raise UserError(
        f"{variable} does not hold an https address.", "Set it to that of your site, with no user or query."
    )
