"""Git, reduced to sets. A tree is the set of patches in it, and a patch is one version of one ticket's work."""

import itertools

from towpath.model.work import Work

PATHS = ("a/1", "a/2", "b/1", "c", "d", "e", "CHANGELOG.md")


def ticket_of(patch):
    return patch.partition("#")[0]


class PretendGit:
    def __init__(self, base):
        self.base = base
        self.tips = {"main": "c0", "release": "c0"}
        self.paths = {}  # of each patch
        self.lines = {}
        self.landed_at = {}  # the commit of the base as which the engine landed each ticket
        self.undoes = {}  # for a patch that is a revert, the ticket
        self._commits = {"c0": (frozenset(), None)}
        self._serial = itertools.count(1)

    @property
    def tip(self):
        return self.tips[self.base]

    def patches(self, commit):
        return self._commits[commit][0]

    def tree(self, commit):
        return " ".join(sorted(self.patches(commit))) or "empty"

    def versions(self, name, base=""):
        """Those of a ticket's patches that are on the base."""
        return [patch for patch in self.patches(self.tips[base or self.base]) if ticket_of(patch) == name]

    def amended(self, patch):
        """A revert that a person adds to is still a revert."""
        new = self.new_patch(ticket_of(patch), self.paths[patch])
        if patch in self.undoes:
            self.undoes[new] = self.undoes[patch]
        return new

    def undoing(self, name):
        """The patch that reverts a ticket, unless that was reverted in turn. What is undone stays in the set."""
        present = self.patches(self.tips["main"]) | self.patches(self.tips["release"])
        reverts = (patch for patch, ticket in self.undoes.items() if ticket == name and patch in present)
        return next((patch for patch in reverts if not self.undoing(ticket_of(patch))), None)

    def is_ancestor(self, commit, of):
        while of and of != commit:
            of = self._commits[of][1]
        return of is not None

    def since_before(self, name, commit):
        """The commit and its ancestors, back to the one that brought a ticket's patch."""
        while commit and any(ticket_of(patch) == name for patch in self.patches(commit)):
            yield commit
            commit = self._commits[commit][1]

    def new_patch(self, name, paths, lines=100):
        patch = f"{name}#{next(self._serial)}"
        self.paths[patch], self.lines[patch] = set(paths), lines
        return patch

    def commit(self, parent, patch):
        name = f"c{next(self._serial)}"
        self._commits[name] = (self.patches(parent) | {patch}, parent)
        return name

    def push(self, patch):
        self.tips[self.base] = self.commit(self.tip, patch)

    def work(self, base, patch):
        head = self.commit(base, patch) if patch else base
        return Work(base, self.tree(base), head, self.tree(head), patch, lines=self.lines.get(patch, 0))

    def conflicts(self, patch, base, onto):
        others = self.patches(onto) - self.patches(base) - {patch}
        shared = {path for other in others for path in self.paths[other]} & self.paths.get(patch, set())
        return tuple(sorted(shared - {"CHANGELOG.md"}))
