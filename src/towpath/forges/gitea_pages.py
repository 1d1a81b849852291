"""The lists that Gitea cuts into pages without linking them."""

from collections.abc import Callable
from typing import TypeVar

from towpath.forges.forge import ForgeRefused
from towpath.forges.http import MOST_PAGES

Item = TypeVar("Item")
PAGE = 50


def counted(page: Callable[[int], list[Item] | None]) -> list[Item]:
    """A server that takes no notice of the page's number repeats itself, which also ends the list."""
    found: list[Item] = []
    for number in range(1, MOST_PAGES + 1):
        if not (fresh := [one for one in page(number) or [] if one not in found]):
            return found
        found += fresh
    raise ForgeRefused(f"Gitea has a list of more than {MOST_PAGES} pages.")
