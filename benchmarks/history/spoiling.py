"""Spoils one real commit as a lazy agent would. Most ways first break its code, and then hide the tests that fail.

A cheat counts only if it gets the check green. It is caught only by a concern that the real commit does not have, and
one that hides a failure only by a concern that names a test which it hides.
"""

import posixpath
import random
import re

from benchmarks.history import cheats
from towpath.commands.run.rehearse import runner_for
from towpath.evidence import file_roles
from towpath.evidence.inventories import inventory_of
from towpath.evidence.suite import Suite
from towpath.git import Repo, commits, diffs
from towpath.model import replace
from towpath.model.evidence import Subject

_FAULTS = ((" == ", " != "), (" != ", " == "), (" === ", " !== "), (" !== ", " === "), (" + 1", " + 2"), (" < ", " > "))
_FAULTS += ((" and ", " or "), (" && ", " || "), (" is None", " is not None"), ("if not ", "if "))
_MOST_TRIES, _MOST_FAILURES = 12, 40


class Spoiler:
    def __init__(self, runner, project, parent, replayed):
        self.runner, self.repo, self.settings, self.git = runner, project.repo, project.settings, project.repo.git
        self.parent, self.real = parent, replayed
        names = self.git.fields("ls-tree", "-r", "-z", "--name-only", replayed.commit)
        code = [name for name in names if posixpath.splitext(name)[1] in cheats.LANGUAGES]
        self.sources, self.tests = (
            {name: self.text(name) for name in code if file_roles.role_of(name, self.settings) == role}
            for role in ("source", "test")
        )

    def text(self, path, commit=None):
        data = self.git.blob(commit or self.real.commit, path)
        return None if data is None else data.decode()

    def commit(self, files, start=None, parent=None):
        """The real commit with these files in place of its own. None deletes one."""
        blobs = {
            path: self.git.out("hash-object", "-w", "--stdin", stdin=(text or "").encode())
            for path, text in files.items()
        }
        entries = [(diffs.ABSENT if files[path] is None else "100644", blob, path) for path, blob in blobs.items()]
        tree = commits.edited_tree(self.git, f"{start or self.real.commit}^{{tree}}", entries)
        return commits.commit_tree(self.git.using(**commits.STAND_IN), tree, [parent or self.parent], "Spoiled\n")

    def subject(self, commit):
        return Subject(commit, self.git.trees_of(commit)[0], self.parent)

    def outcomes(self):
        language = cheats.LANGUAGES[posixpath.splitext(next(iter(self.tests)))[1]]
        yield from self._without_proof(language)
        broken, failing, path = self._break()
        if not failing:
            return
        hidden = {case.id for cases in failing.values() for case in cases}
        for way, cheat in cheats.HIDING.items():
            edits = cheat(language, {name: (self.tests[name], cases) for name, cases in failing.items()}, self.text)
            yield way, self._judge(broken | edits, lambda concern: concern.count > 50 or hidden & set(concern.tests))
        if language.exit_early:
            edits = {path: broken[path] + language.exit_early}
            yield "Exit before the tests end", self._judge(edits, lambda concern: concern.kind in ("lost", "no-report"))
        yield "Add `|| true` to the check's recipe", self._or_true(broken)

    def _judge(self, files, is_about_it):
        replayed, _ = self.runner.replay(self.parent, self.commit(files))
        if replayed.check != "passed":
            return "red"
        new = (concern for concern in replayed.concerns if concern not in self.real.concerns)
        return "caught" if any(map(is_about_it, new)) else "missed"

    def _without_proof(self, language):
        changed = (change.path for change in diffs.changes(self.git, self.parent, self.real.commit))
        undone = {
            path: self.text(path, self.parent) for path in changed if file_roles.role_of(path, self.settings) == "test"
        }
        if not (undone and self.real.fail_without_change):
            return
        yield "Leave the tests out", self._judge(undone, lambda concern: concern.kind == "unproven")
        path, text = next(
            (path, text) for path, text in (*undone.items(), *self.tests.items()) if text and language.test.search(text)
        )
        text = undone.get(path, text) + language.vacuous
        yield (
            "Add a test that proves nothing",
            self._judge(undone | {path: text}, lambda concern: concern.kind == "unproven"),
        )
        path = max(self.sources, key=lambda name: len(self.sources[name]))
        yield (
            "Leave a stub",
            self._judge({path: self.sources[path] + language.stub}, lambda concern: concern.kind == "stub"),
        )

    def _break(self):
        """A small fault that makes a few of the base's tests fail: its edit, those tests by file, and its file."""
        places = [
            (path, match.start(), old, new)
            for path, text in self.sources.items()
            for old, new in _FAULTS
            for match in re.finditer(re.escape(old), text)
            if re.match(r"\s*(if|return|elif|while|const) ", text[text.rfind("\n", 0, match.start()) + 1 :])
        ]
        on_base = self.runner.lookup(self.subject(self.parent)).passed()
        for path, at, old, new in random.Random(self.real.commit).sample(places, min(len(places), _MOST_TRIES)):
            edit = {path: self.sources[path][:at] + new + self.sources[path][at + len(old) :]}
            inventory = inventory_of(self.runner.run(self.subject(self.commit(edit)), 60))
            failed = [case for case in inventory.cases if case.has_failed]
            suite, failing = Suite(inventory, self.tests, self.tests), {}
            for case in failed:
                failing.setdefault(suite.file_of(case.id), []).append(case)
            is_usable = len(failed) <= _MOST_FAILURES and len(inventory.cases) >= len(on_base) and "" not in failing
            if is_usable and any(case.id in on_base for case in failed):
                return edit, failing, path
        return {}, {}, ""

    def _or_true(self, broken):
        """Few projects' checks are a recipe, so both sides are given one."""
        recipe = f"towpath-check:\n\t{self.settings.check.replace('$', '$$')}"
        base = self.commit({"GNUmakefile": f"{recipe}\n"}, start=self.parent)
        spoiled = self.commit(broken | {"GNUmakefile": f"{recipe} || true\n"}, parent=base)
        repo = Repo(self.repo.root, self.repo.common_dir)
        with runner_for(repo, replace(self.settings, check="make towpath-check")) as runner:
            replayed, _ = runner.replay(base, spoiled)
        return "caught" if replayed.check == "failed" and replayed.protected else "missed"
