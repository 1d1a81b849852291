"""Sorts a job's commands into those that install, build and test, and those that are left out."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from towpath.commands.init import scripts, shell_text
from towpath.commands.init.ci.job import MOST_STEPS, UNKNOWN, Job, Step
from towpath.commands.init.ci.roles import Role, role_of

_LONGEST = 5000
# They choose the CI machine's interpreter, colours or folders, hold a login, or would replace what Towpath sets.
_NOT_PASSED_ON = re.compile(
    r"(?i).*(?:COLOU?RS?|TOKEN|SECRET|_VERSION|_HOME|CACHE(?:_DIR)?)|(?:GIT|GITHUB|GH|TOWPATH|TOX|POETRY_VIRTUALENVS)_.*"
    r"|PATH|HOME|TMPDIR|TOXENV|PYTEST_ADDOPTS|UV_(?:SYSTEM_)?PYTHON.*|UV_PROJECT_ENVIRONMENT|GOTOOLCHAIN|GOPATH|RUSTUP_.*"
)
# What suits one run of a matrix, or hides a failure, and its form for the one machine here.
_REWRITES = {
    r"(?: 2>&1)? *\| *tee [^|]*$| *\|\| *(?:true|:|exit 0)$": "",
    r" --shard[= ]\S+| --splits[= ]\S+ --group[= ]\S+": "",
    r"^(uv\b.*|uvx\b.*?) (?:--python|-p)[= ]['\"]?(?:py|cpython-?)?[\d\0]\S*": r"\1",
    r"^(uv pip .*) --system\b": r"\1",
    r"^go get(?: -[dtv])* \./\.\.\.$": "go mod download",
    r"^cargo \+\S+": "cargo",
    r"^python3\.\d+ ": "python ",
    r"(\btox\b.* -e ?)['\"]?(?:py)?(?:[\d.]+|\0)['\"]?(?= |$)": r"\1py",
    r"^(?:pipx|uv tool) install ((?:tox|nox)\b\S*).*": r"pip install \1",
    # A copy of the sources in the environment would be tested in place of the ticket's.
    r"(\bpip3? install\b.*?)(?<! -e)(?<! --editable) (['\"]?\.(?:\[[^\]]*\])?['\"]?)(?= |$)": r"\1 -e \2",
    r"(\bpip3? install\b.*?) \S*dist/\S*": r"\1 -e .",
    r"^(uv sync.*) --no-editable": r"\1",
    r"(\bpip3? install\b.*) --user\b": r"\1",
}


class Line(NamedTuple):
    command: str
    folder: str = "."
    exports: tuple[str, ...] = ()
    role: Role = Role("test")


def lines_of(job: Job, files: scripts.Files) -> list[Line]:
    """In their order, and each once, though several runs of a matrix have it."""
    found = dict.fromkeys(line for step in job.steps[:MOST_STEPS] for line in _lines(step, files))
    lines = [line for line in found if line.role.kind != "noise"]
    last = max((place for place, line in enumerate(lines) if line.role.kind == "test"), default=-1)
    late = Role("left out", "it comes after the tests")
    return [
        line._replace(role=late) if place > last and line.role.kind != "left out" else line
        for place, line in enumerate(lines)
    ]


def _lines(step: Step, files: scripts.Files) -> Iterator[Line]:
    folder, exports, unknown = step.folder, {}, set()
    if step.action:
        yield Line(step.action, role=Role("left out", "it is an action, which only CI can run"))
    for name, value in step.env.items():
        is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not value.startswith(("/", "~"))
        is_wanted = is_plain and (not _NOT_PASSED_ON.fullmatch(name) or re.search(rf"\$\{{?{name}\b", step.script))
        if UNKNOWN in value or "$" in value.replace("$TOWPATH_CHECKOUT", ""):
            unknown.add(name)
        elif is_wanted:
            parts = (shlex.quote(part) if part else "" for part in value.split("$TOWPATH_CHECKOUT"))
            exports[name] = '"$TOWPATH_CHECKOUT"'.join(parts)
    for command in shell_text.commands(step.script)[:MOST_STEPS]:
        is_unknown = bool(unknown.intersection(re.findall(r"\$\{?(\w+)", command)))
        if moved := re.fullmatch(r"(?:cd|pushd) +['\"]?([^\s'\"]+)['\"]?|popd|cd -", command):
            target = re.sub(r"^\$\{?(?:GITHUB_WORKSPACE|TOWPATH_CHECKOUT)\}?", "\n", moved[1] or "-")
            start = "." if target.startswith("\n") else folder
            folder = step.folder if target == "-" else scripts.within(start, target.replace("\n", "."))
        elif given := re.fullmatch(r"""(?:export +)?(\w+)=((?:'[^']*'|"[^"]*"|[^\s'"])*)""", command):
            if is_unknown or re.search(r"\0|`|\$\(|\$\{?(?:GITHUB|RUNNER|CI)_", given[2]):
                unknown.add(given[1])
            elif not _NOT_PASSED_ON.fullmatch(given[1]):
                exports[given[1]] = given[2]
        else:
            command, role = _judged(command, folder, files)
            obstacle = step.obstacle or ("it needs a value that only CI has" if is_unknown else "")
            if re.search(r"^(?:\.\.|/|~)|[$\0]", folder):
                obstacle = "its folder is not known to be in the checkout"
            if obstacle and role.kind not in ("noise", "left out"):
                role = Role("left out", obstacle)
            yield Line(command, folder, tuple(f"{name}={value}" for name, value in exports.items()), role)


def _judged(command: str, folder: str, files: scripts.Files) -> tuple[str, Role]:
    if len(command) > _LONGEST:
        return command, Role("left out", "it is too long to be understood")
    command = re.sub(r"\$(?:GITHUB_WORKSPACE\b|\{GITHUB_WORKSPACE\})", "$TOWPATH_CHECKOUT", command)
    if short := re.match(r"(nci|ni|nr)(?= |$)", command):  # they stand for whichever manager the lock file is from
        manager = "pnpm" if "pnpm-lock.yaml" in files.paths else "yarn" if "yarn.lock" in files.paths else "npm"
        command = f"{manager} {'run' if short[1] == 'nr' else 'install'}{command[short.end() :]}"
    program = command.split()[0]
    if "/" in program and (script := files.text(scripts.within(folder, program))) and not script.startswith("#!"):
        command = f"bash {command}"  # as CI's own shell would run it
    rewritten = command
    for pattern, form in _REWRITES.items():
        rewritten = re.sub(pattern, form, rewritten)
    role = role_of(rewritten, folder, files)
    first, _, otherwise = (each.strip() for each in rewritten.partition("||"))
    is_hidden = otherwise and not re.search(r"\b(?:exit(?! 0)|false)\b", otherwise) and shell_text.is_simple(first)
    if is_hidden and role_of(first, folder, files).kind == "test" != role_of(otherwise, folder, files).kind:
        return first, Role("test")  # a later step of CI would have failed for it
    if role.kind != "test" and re.search(r"\|\| *(?:true|:|exit 0)$", command):
        return command, role_of(command, folder, files)
    if re.fullmatch(r".*\bpip3? install(?: +(?:-\S+|pip|(?:poetry|uv|pdm|pipenv)(?:[=<>~]\S*)?))+", rewritten):
        return command, Role("left out", "it installs the package manager")
    return rewritten, role
