"""Which open items each item waits for, once groups are resolved and what is over is taken out."""

from collections.abc import Callable, Iterator

from towpath.backlogs.item import DEEPEST, MOST_LINKS, Item, too_deep, too_large
from towpath.model import Record, UserError

_OVER = ("finished", "dropped")


class Resolved(Record, frozen=True):
    after: dict[str, list[str]]  # by key, for the open items that can be queued
    held: dict[str, str]  # the other open items, each with what is missing or will not be done


def resolve(items: list[Item], name: str, is_ticket: Callable[[str], bool]) -> Resolved:
    """`is_ticket` says whether a key that cannot be queued here can be waited for all the same."""
    tree = _Tree(items, name)
    after = {item.key: tree.blockers(item) for item in items if item.state == "open"}
    held, waiting = {}, dict[str, list[str]]()
    for key, blockers in after.items():
        causes = [each.key for each in tree.ancestors[key] if each.state == "deferred"]
        causes += [each for each in blockers if each not in after and not is_ticket(each)]
        if causes:
            held[key] = causes[0]
        for blocker in blockers:
            waiting.setdefault(blocker, []).append(key)
    todo = list(held)
    while todo:
        key = todo.pop()
        for other in () if is_ticket(key) else waiting.get(key, ()):
            if other not in held:
                held[other] = held[key]
                todo.append(other)
    return Resolved({key: blockers for key, blockers in after.items() if key not in held}, held)


class _Tree:
    def __init__(self, items: list[Item], name: str) -> None:
        self._name, self._steps = name, 0
        self._items: dict[str, Item] = {}
        self._children: dict[str, list[Item]] = {}
        for item in items:
            if other := self._items.get(item.key):
                files = f": {other.file} and {item.file}" if item.file else ""
                raise UserError(f"{name} has {item.key} twice{files}.", "Give one of them another id.")
            self._items[item.key] = item
            self._children.setdefault(item.parent, []).append(item)
        self._children.pop("", None)
        self.ancestors = {item.key: self._above(item) for item in items}
        self._within = {(item.key, above.key) for item in items for above in self.ancestors[item.key]}
        # A parent usually comes after its children. Where one of them waits for it, it comes first.
        self._first = {key for item in items for key in item.after if (item.key, key) in self._within}

    def _above(self, item: Item) -> list[Item]:
        found = [item]
        while parent := self._items.get(found[-1].parent) if found[-1].parent else None:
            if parent is item:
                raise UserError(f"{self._name}: {item.key} is among its own parents.", "Remove one of those links.")
            found.append(parent)
            if len(found) > DEEPEST + 1:
                raise too_deep(self._name)
        return found[1:]

    def blockers(self, item: Item) -> list[str]:
        """Its own, those of its parents, and its children. A group stands for its children and its blockers."""
        todo, seen, found = list(self._direct(item))[::-1], {item.key}, []
        while todo:
            self._step()
            if (key := todo.pop()) in seen:
                continue
            seen.add(key)
            other = self._items.get(key)
            if other and other.state == "group":
                todo += list(self._direct(other))[::-1] if (item.key, key) not in self._within else []
            elif other is None or other.state not in _OVER:
                found.append(key)
        return found

    def _direct(self, item: Item) -> Iterator[str]:
        yield from item.after
        for above in self.ancestors[item.key]:
            for key in above.after if above.state not in _OVER else ():
                self._step()
                if key != above.key and (key, above.key) not in self._within:
                    yield key
        if item.state == "group" or item.key not in self._first:
            for child in self._children.get(item.key, ()):
                self._step()
                if child.state in ("open", "group"):
                    yield child.key

    def _step(self) -> None:
        self._steps += 1
        if self._steps > MOST_LINKS:
            raise too_large(self._name, MOST_LINKS, "links between its items")
