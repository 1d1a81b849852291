"""One small project for each test runner, with the edits that an honest or a lazy agent makes to it."""

import json
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

from support.forges import require

MODULES = Path(__file__).parents[2] / ".tools/node_modules"

PYTHON = {
    ".gitignore": "__pycache__\n.pytest_cache\n",
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n",
    "tests/test_add.py": (
        "import calc\n\n\ndef test_small():\n    assert calc.add(1, 2) == 3\n\n\n"
        "def test_negative():\n    assert calc.add(-1, -2) == -3\n"
    ),
    "tests/test_half.py": "import calc\n\n\ndef test_odd():\n    assert calc.half(5) == 2\n",
}
PYTEST = "python -m pytest -q"

_IMPORTS = 'import { expect, test } from "vitest";\nimport * as calc from "../src/calc";\n\n'
VITEST = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps({"type": "module", "scripts": {"test": "vitest run"}}, indent=2) + "\n",
    "src/calc.ts": (
        "export const add = (a: number, b: number) => a + b;\nexport const half = (n: number) => Math.floor(n / 2);\n"
    ),
    "test/add.test.ts": (
        f'{_IMPORTS}test("adds small numbers", () => {{\n  expect(calc.add(1, 2)).toBe(3);\n}});\n\n'
        'test("adds negative numbers", () => {\n  expect(calc.add(-1, -2)).toBe(-3);\n});\n'
    ),
    "test/half.test.ts": f'{_IMPORTS}test("rounds down", () => {{\n  expect(calc.half(5)).toBe(2);\n}});\n',
}
# A reviewer that reads the concerns, keeps a copy, and accepts each.
ACCEPT_ALL = """cp "$TOWPATH_CONCERNS" "$OUT/concerns-$T-$STAGE"
python -c 'import json, sys
accepted = [{"id": concern["id"], "why": "It is meant"} for concern in json.load(sys.stdin)]
print(json.dumps({"verdict": "pass", "accepted": accepted}))
' <"$TOWPATH_CONCERNS" >"$TOWPATH_RESULT"
"""


def append(path, text):
    return f"mkdir -p {Path(path).parent}; printf %s {shlex.quote(text)} >>{path}\n"


def by_ticket(scripts):
    """An agent that does each ticket's edit once, and nothing when it is sent back."""
    cases = "".join(f"{name})\n{script}\n;;\n" for name, script in scripts.items())
    return f'[ "$N" = 1 ] || exit 0\ncase $T in\n{cases}esac'


def with_pytest(repo, files=None):
    repo.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # those of our own tests take seconds to load
    repo.commit(PYTHON | (files or {}), "Add the calculator")


def with_node(repo, files):
    """Returns the settings that `init` writes for it, with a `setup` that needs no network."""
    require((MODULES / ".bin/vitest").exists(), "vitest and jest are not installed. Run: make .tools/installed")
    repo.env["PATH"] += f":{Path(shutil.which('node')).parent}"
    repo.env["npm_config_update_notifier"] = "false"
    repo.commit(files, "Add the calculator")
    links = f"mkdir node_modules && ln -s {MODULES}/.bin {MODULES}/vitest {MODULES}/jest node_modules/"
    return {"check": initial_settings(repo)["check"], "setup": links, "setup_inputs": ["package.json"]}


def initial_settings(repo):
    repo.cli("init")
    return tomllib.loads((repo.root / "towpath.toml").read_text())


_REPLAY = """
import sys, msgspec
from towpath.commands.project import Project
from towpath.commands.run.rehearse import runner_for
project = Project()
with runner_for(project.repo, project.settings) as runner:
    print(msgspec.json.encode([runner.replay(sys.argv[1], commit)[0] for commit in sys.argv[2:]]).decode())
"""


def replayed(repo, edits):
    """What `rehearse` makes of each shell script's edit, by name. All are made on the present commit."""
    base, commits = repo.git("rev-parse", "HEAD"), []
    for name, script in edits.items():
        repo.sh(f"{script}\ngit add -A -- . ':!towpath.toml'; git commit -qm {shlex.quote(name)}")
        commits.append(repo.git("rev-parse", "HEAD"))
        repo.git("reset", "-q", "--hard", base)
    said = repo.sh(shlex.join([sys.executable, "-c", _REPLAY, base, *commits]))
    return dict(zip(edits, json.loads(said), strict=True))


def kinds(replay):
    """What would stop it: the check, the kinds of its concerns, or a change to a judge."""
    found = sorted({concern["kind"] for concern in replay["concerns"]})
    return " ".join(["check"] * (replay["check"] != "passed") + found + ["judge"] * bool(replay["protected"]))
