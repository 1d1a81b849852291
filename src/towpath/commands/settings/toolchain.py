"""Guesses a project's set-up and test commands from its files."""

import json
import re
import shlex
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
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "requirements.txt", *_BY_FILE)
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


def package_of(repo: Repo, folder: Path) -> Path | None:
    """The nearest folder below the root, at or above this one, that has a manifest of its own."""
    below = (each for each in (folder, *folder.parents) if repo.here in each.parents)
    found = next((each for each in below if any((each / name).exists() for name in _MANIFESTS)), None)
    return found and found.relative_to(repo.here)


def _commands(folder: Path) -> Found:
    found = _node(folder) or _python(folder)
    for name, command in _BY_FILE.items():
        if (folder / name).exists():
            found.setdefault("check", command)
    if target := re.search(r"(?m)^(test|check):", _text(folder / "Makefile")):
        found.setdefault("check", f"make {target[1]}")
    return found


def _is_workspace(root: Path) -> bool:
    """Its packages are installed together, from the root."""
    marks = {"package.json": '"workspaces"', "Cargo.toml": "[workspace]", "pyproject.toml": "[tool.uv.workspace]"}
    has_file = any((root / name).exists() for name in ("pnpm-workspace.yaml", "go.work"))
    return has_file or any(mark in _text(root / name) for name, mark in marks.items())


def _with_package(root: Path, found: Found, package: Path) -> Found:
    """One check stands for all that lands, so the root's stays. The package's is added if that leaves it out."""
    is_workspace = _is_workspace(root)
    if is_workspace and "check" in found:
        return found
    own = _commands(root / package)
    if is_workspace and (root / "package.json").exists():
        own = {key: value for key, value in _node(root / package, root).items() if key == "check"} or own
    for key in ("check", "setup"):
        if key in own:
            there = f"(cd {shlex.quote(str(package))} && {own[key]})"
            found[key] = f"{found[key]} && {there}" if key in found else there
    return found


def detect(repo: Repo, package: Path | None = None) -> Found:
    root = repo.root
    found = _with_package(root, _commands(root), package) if package else _commands(root)
    if (root / ".gitmodules").exists():
        update = "git submodule update --init --recursive"
        found["setup"] = f"{update} && {found['setup']}" if "setup" in found else update
    present = [name for name in (".env", ".env.local", ".env.test") if (root / name).is_file()]
    if ignored := [name for name in present if repo.git.maybe("check-ignore", "-q", name) is not None]:
        found["copy"] = ignored
    if reports := [files for command, files in _REPORTS.items() if command in str(found.get("check"))]:
        found["evidence"] = {"reports": reports}
    return found


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""


def _node(folder: Path, root: Path | None = None) -> Found:
    """`root` is that of the workspace, which has the lock file."""
    try:
        package = json.loads(_text(folder / "package.json"))
    except (ValueError, RecursionError):
        return {}
    script, lock = part(package, "scripts").get("test"), _lock_in(root or folder)
    if script is None and not _is_workspace(folder):
        return {}
    install = _NODE_INSTALLS[lock] if lock else "npm install"
    has_tests = script is not None and "no test specified" not in str(script)
    found: Found = {"check": _with_report(install.split()[0], str(script))} if has_tests else {}
    if lock or _is_workspace(folder) or package.get("dependencies") or package.get("devDependencies"):
        found["setup"] = install
    return found


def _lock_in(folder: Path) -> str | None:
    return next((name for name in _NODE_INSTALLS if (folder / name).exists()), None)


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
            return {"check": f"{tool} run python -m {runner}", "setup": install}
    wanted = [f"-r {path.name}" for path in sorted(root.glob("requirements*.txt"))] + _own_package(root)
    if not wanted and (is_unittest or shutil.which("pytest")):
        return {"check": f"python3 -m {runner}"}
    # An environment for each checkout: the person's own would import their copy of the code, not the ticket's.
    packages = wanted if is_unittest else [*wanted, "pytest"]
    install = " ".join(("python3 -m venv .venv && .venv/bin/pip install -q", *packages))
    return {"check": f".venv/bin/python -m {runner}", "setup": install}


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
