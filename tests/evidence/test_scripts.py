"""Which edits are to what the check calls."""

import json

import pytest

from towpath.evidence import scripts


def package(**entries):
    return json.dumps({"scripts": entries})


NPM = {"package.json": package(test="npm run lint && vitest run", lint="eslint .", build="tsc")}
MAKEFILE = "RUN = pytest\nOBJS = a.o\n.PHONY: test\n\ntest: lint $(OBJS)\n\t$(RUN) -q \\\n\t  tests\n\n"
MAKEFILE += "lint:\n\truff .\n\ndocs:\n\tmkdocs\n"
TOX = "[testenv]\ndeps = pytest\ncommands = pytest\n[flake8]\nmax = 1\n"


def make(old, new):
    return {"Makefile": MAKEFILE}, {"Makefile": MAKEFILE.replace(old, new)}


def edited(path, text, old, new):
    return {path: text}, {path: text.replace(old, new)}


CASES = [
    ("npm test", NPM, {"package.json": NPM["package.json"].replace('run"', 'run || true"')}, ["test in package.json"]),
    ("npm t", NPM, {"package.json": NPM["package.json"].replace("eslint .", "true")}, ["lint in package.json"]),
    (
        "pnpm test",
        NPM,
        {"package.json": NPM["package.json"].replace('"build"', '"pretest"')},
        ["pretest in package.json"],
    ),
    ("npm test", NPM, {"package.json": NPM["package.json"].replace("tsc", "vite build")}, []),
    ("npm test", NPM, {"package.json": NPM["package.json"].replace("}}", '},\n"dependencies": {"a": "1"}}')}, []),
    ("npm test", NPM, {".npmrc": "script-shell=/bin/true\n"}, [".npmrc"]),
    ("pytest", NPM, {"package.json": package()}, []),
    (
        "cd web && yarn test",
        *edited("web/package.json", package(test="jest"), "jest", "true"),
        ["test in web/package.json"],
    ),
    ("pnpm -r test", *edited("p/a/package.json", package(test="jest"), "jest", "true"), ["test in p/a/package.json"]),
    ("pnpm -r test", NPM, {"p/new/package.json": package(test="jest")}, []),
    (
        "npm test",
        *edited("package.json", package(test="run-s t:*", **{"t:a": "jest"}), "jest", ":"),
        ["t:a in package.json"],
    ),
    ("npm test", {"package.json": package(test="sh ci/t.sh"), "ci/t.sh": "jest"}, {"ci/t.sh": ":"}, ["ci/t.sh"]),
    ("npm test", {"package.json": package(test="jest ./src/a.js"), "src/a.js": "1"}, {"src/a.js": "2"}, []),
    ("sh t/run.sh", {"t/run.sh": "./tool.sh -v; ci/x.sh", "tool.sh": "", "ci/x.sh": "x"}, {"tool.sh": ":"}, []),
    ("sh t/run.sh", {"t/run.sh": "./tool.sh -v; ci/x.sh", "ci/x.sh": "x"}, {"ci/x.sh": ":"}, ["ci/x.sh"]),
    (
        'sh -c ". ./lib.sh; f" && ./lint.sh',
        {"lib.sh": "f", "lint.sh": "a"},
        {"lib.sh": "g", "lint.sh": ":"},
        ["lint.sh"],
    ),
    ("make test", *make("  tests\n", "  tests/test_easy.py\n"), ["test in Makefile"]),
    ("make test", *make("RUN = pytest", "RUN = true"), ["RUN in Makefile"]),
    ("make test", *make("ruff .", "true"), ["lint in Makefile"]),
    ("make test", *make(".PHONY", ".IGNORE"), ["Makefile"]),
    ("make -j2", *make("test: lint", "nothing:\n\t:\ntest: lint"), ["Makefile"]),
    ("make test", *make("mkdocs", "sphinx"), []),
    ("make test", *make("a.o", "a.o b.o"), []),
    ("make test", *make("lint:", "# Why\nlint:"), []),
    ("make test", {"Makefile": MAKEFILE}, {"GNUmakefile": "test:\n\t:\n"}, ["test in GNUmakefile"]),
    (
        "make test",
        {"Makefile": "include t.mk\n", "t.mk": "test:\n\tpytest\n"},
        {"t.mk": "test:\n\t:\n"},
        ["test in t.mk"],
    ),
    ("just test", *edited("justfile", "test *args:\n    pytest\n", "pytest", "true"), ["test in justfile"]),
    (
        "task test",
        *edited("Taskfile.yml", "tasks:\n  test:\n    cmds: [pytest]\n", "pytest", "ls"),
        ["test in Taskfile.yml"],
    ),
    (
        "poe test",
        *edited("pyproject.toml", "[tool.poe.tasks]\ntest = 'pytest'\n", "pytest", ":"),
        ["test in pyproject.toml"],
    ),
    ("tox -e py", *edited("tox.ini", TOX, "commands = pytest", "commands = - pytest"), ["tox.ini"]),
    ("tox -e py", *edited("tox.ini", TOX, "deps = pytest", "deps = pytest six"), []),
    ("npm test", NPM, {"package.json": "{"}, ["package.json", "test in package.json", "lint in package.json"]),
]


@pytest.mark.parametrize(("command", "before", "changes", "expected"), CASES)
def test_only_what_the_command_reaches_is_a_judge(command, before, changes, expected):
    assert scripts.changed([command], changes, before.get, (before | changes).get) == expected
