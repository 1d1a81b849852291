"""Guesses a project's set-up and test commands from its files."""

import json
import re
import shutil
import tomllib
from pathlib import Path

from towpath.agents.adapter import part
from towpath.git import Repo

Found = dict[str, str | list[str] | dict[str, list[str]]]

_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
_BY_FILE = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test -json ${TOWPATH_TESTS:-./...}",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
    "mix.exs": "mix test",
}
_REPORTS = {
    "./gradlew test": "**/build/test-results/test/*.xml",
    "mvn -q test": "**/target/surefire-reports/TEST-*.xml",
}
_REPORT = '"$TOWPATH_TEST_REPORT"'
# By how a script's last command starts, since that is the one that gets the arguments.
_JS_ARGUMENTS = {
    "vitest": f"--reporter=default --reporter=junit --outputFile.junit={_REPORT} $TOWPATH_TESTS",
    "jest|react-scripts test": f"--json --outputFile={_REPORT} $TOWPATH_TESTS",
}
_NODE_REPORTERS = (
    "--test-reporter=spec --test-reporter-destination=stdout "
    "--test-reporter=junit --test-reporter-destination='$TOWPATH_TEST_REPORT'"
)


def detect(repo: Repo) -> Found:
    root = repo.root
    found = _node(root) or _python(root)
    for name, command in _BY_FILE.items():
        if (root / name).exists():
            found.setdefault("check", command)
    if target := re.search(r"(?m)^(test|check):", _text(root / "Makefile")):
        found.setdefault("check", f"make {target[1]}")
    if (root / ".gitmodules").exists():
        update = "git submodule update --init --recursive"
        found["setup"] = f"{update} && {found['setup']}" if "setup" in found else update
        found.pop("setup_inputs", None)
    present = [name for name in (".env", ".env.local", ".env.test") if (root / name).is_file()]
    if ignored := [name for name in present if repo.git.maybe("check-ignore", "-q", name) is not None]:
        found["copy"] = ignored
    if reports := _REPORTS.get(str(found.get("check"))):
        found["evidence"] = {"reports": [reports]}
    return found


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _node(root: Path) -> Found:
    try:
        package = json.loads(_text(root / "package.json"))
        script = str(package["scripts"]["test"])
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    lock = next((name for name in _NODE_INSTALLS if (root / name).exists()), None)
    install = _NODE_INSTALLS[lock] if lock else "npm install"
    found: Found = {} if "no test specified" in script else {"check": _with_report(install.split()[0], script)}
    if lock or package.get("dependencies") or package.get("devDependencies"):
        found |= {"setup": install, "setup_inputs": ["package.json", *filter(None, [lock])]}
    return found


def _with_report(manager: str, script: str) -> str:
    """The test script, asked to say how each test went."""
    command, last = f"{manager} test".replace("bun", "bun run"), re.split(r"&&|;", script)[-1]
    for program, arguments in _JS_ARGUMENTS.items():
        if re.match(
            rf"\s*(?:\w+=\S* +|(?:cross-env|npx|pnpm|yarn|node(?: -\S+)*) +)*(?:\S*/)?(?:{program})\b[^|]*$", last
        ):
            return f"{command}{' --' * (manager == 'npm')} {arguments}"
    if re.search(r"\b(?:node|tsx)\b[^&;|]* --test(?!\S)", script) and "--test-reporter" not in script:
        options = _NODE_REPORTERS.replace("'", '\\"')
        return f'NODE_OPTIONS="{options}" {command}' + (
            f"{' --' * (manager == 'npm')} $TOWPATH_TESTS" * last.endswith(" --test")
        )
    return command


def _python(root: Path) -> Found:
    tests = [path for pattern in ("test*.py", "test*/**/*.py") for path in root.glob(pattern)]
    if not tests:
        return {}
    config = "".join(_text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini", "requirements-dev.txt"))
    sources = [_text(path) for path in tests[:50]]
    is_unittest = "pytest" not in config + "".join(sources) and any("unittest" in source for source in sources)
    folder = next(
        (name for name in ("tests", "test") if (root / name).is_dir() and not (root / name / "__init__.py").exists()),
        "",
    )
    runner = f"unittest{f' discover -s {folder}' if folder else ''}" if is_unittest else "pytest -q"
    for lock, tool, install in (("uv.lock", "uv", "uv sync"), ("poetry.lock", "poetry", "poetry install")):
        if (root / lock).exists():
            inputs = ["pyproject.toml", lock]
            return {"check": f"{tool} run python -m {runner}", "setup": install, "setup_inputs": inputs}
    wanted = [f"-r {path.name}" for path in sorted(root.glob("requirements*.txt"))] + _own_package(root)
    if not wanted and (is_unittest or shutil.which("pytest")):
        return {"check": f"python3 -m {runner}"}
    # An environment for each checkout: the person's own would import their copy of the code, not the ticket's.
    packages = wanted if is_unittest else [*wanted, "pytest"]
    install = " ".join(("python3 -m venv .venv && .venv/bin/pip install -q", *packages))
    inputs = ["pyproject.toml", "setup.*", "requirements*.txt"]
    return {"check": f".venv/bin/python -m {runner}", "setup": install, "setup_inputs": inputs}


def _own_package(root: Path) -> list[str]:
    try:
        project = part(tomllib.loads(_text(root / "pyproject.toml")), "project")
    except (ValueError, RecursionError):
        project = {}
    if not ((root / "setup.py").exists() or project.get("dependencies") or (project and (root / "src").is_dir())):
        return []
    extra = next(
        (name for name in ("test", "tests", "testing", "dev") if name in part(project, "optional-dependencies")), ""
    )
    return [f"-e '.[{extra}]'" if extra else "-e ."]
