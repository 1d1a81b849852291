"""What a project's own scripts and make targets run."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from towpath.commands.init import shell_text

_CALL = re.compile(
    r"(?P<manager>npm|pnpm|yarn|bun)(?P<options>(?: +(?:(?:--filter|-F|-w(?<=npm -w)|--workspace) +\S+|-\S+))*)"
    r"(?P<run> +run(?:-script)?(?: +-\S+)*)? +(?P<name>\w[\w:./-]*)(?P<rest>(?: .*)?)"
)
_EVERY_PACKAGE = re.compile(r"(?:^| )(?:-r|--recursive|--filter\S*|-F|--workspaces?\S*|-ws)(?= |$)")
_MEASURER = re.compile(r"(?:(?:nyc|c8)(?: +-\S+)* +)?")
_MOST_CALLS = 300


class Files(Protocol):
    """The repository's tracked files."""

    @property
    def paths(self) -> frozenset[str]: ...

    def text(self, path: str) -> str: ...


class Call(NamedTuple):
    """Of a script in package.json. `bodies` has its text in each package that it runs in."""

    manager: str
    name: str
    options: str
    rest: str
    bodies: dict[str, str]
    is_in_every_package: bool


def within(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def manifest(files: Files, folder: str) -> dict[str, object]:
    try:
        found = json.loads(files.text(within(folder, "package.json")))
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def scripts_in(files: Files, folder: str) -> dict[str, str]:
    found = manifest(files, folder).get("scripts")
    return {name: body for name, body in found.items() if isinstance(body, str)} if isinstance(found, dict) else {}


def _in_packages(files: Files, folder: str, name: str) -> dict[str, str]:
    top = "" if folder == "." else f"{folder}/"
    found = (path for path in sorted(files.paths) if path.startswith(top) and path.endswith("/package.json"))
    folders = (each for each in map(posixpath.dirname, found) if each != folder)
    real = (each for each in folders if not re.search(r"fixtures|templates?|examples?|node_modules", each))
    return {each: body for each in real if (body := scripts_in(files, each).get(name))}


def call_in(command: str, folder: str, files: Files) -> Call | None:
    match = _CALL.fullmatch(_MEASURER.sub("", command, count=1))
    if not match or (match["manager"] == "bun" and not match["run"]):
        return None
    name, rest = "test" if match["name"] == "t" else match["name"], match["rest"]
    if match["manager"] == "npm" and not match["run"] and name != "test":
        return None
    options = match["options"] + re.sub(r" +run(?:-script)?", "", match["run"] or "")
    is_in_every = bool(
        _EVERY_PACKAGE.search(options + (rest.partition(" -- ")[0] if match["manager"] == "npm" else ""))
    )
    own = scripts_in(files, folder)
    bodies = _in_packages(files, folder, name) if is_in_every else {folder: own[name]} if name in own else {}
    return Call(match["manager"], name, options, rest, bodies, is_in_every) if bodies else None


def _recipes(command: str, folder: str, files: Files) -> list[str]:
    """A make target's lines, after its prerequisites."""
    if not re.match(r"make\b", command):
        return []
    if moved := re.search(r" -C *(\S+)", command):
        folder = within(folder, moved[1])
    makefile, found = files.text(within(folder, "Makefile")), []
    variables = dict(re.findall(r"(?m)^(\w+)[ \t]*[:?]?=[ \t]*(.*)", makefile)) | {"MAKE": "make"}
    rules = re.findall(r"(?m)^(\w[\w./-]*) *:(?!=)([^#\n]*).*((?:\n\t.*)*)", makefile)
    targets = [word for word in command.split()[1:] if re.fullmatch(r"[a-zA-Z][\w./-]*", word)]
    for name, needs, recipe in (rule for rule in rules if rule[0] in targets) if targets else rules[:1]:
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda used: variables.get(used[1], ""), recipe)
        found += [*(f"make {need}" for need in needs.split() if need != name), re.sub(r"(?m)^\t[@+-]*", "", recipe)]
    return found


def _called(command: str, folder: str, files: Files) -> Iterator[tuple[str, str]]:
    if call := call_in(command, folder, files):
        yield from ((body, place) for place, body in call.bodies.items())
    elif task := re.match(r"(?:npx |pnpm (?:exec )?|yarn )?(?:turbo(?: run)?|lerna run|nx run-many -t) (\S+)", command):
        yield from ((body, place) for place, body in _in_packages(files, folder, task[1]).items())
    elif script := re.match(r"(?:(?:ba)?sh +)?((?:\./)?[\w./-]+)", command):
        text = files.text(within(folder, script[1])) if "/" in script[1] or script[1].endswith(".sh") else ""
        is_shell = script[1].endswith(".sh") or re.match(r"#!.*sh\b", text)
        yield from [(text, folder)] if is_shell and not script[1].endswith(("gradlew", "mvnw")) else []
    yield from ((recipe, folder) for recipe in _recipes(command, folder, files))


def programs(command: str, folder: str, files: Files) -> list[str]:
    """Every call that the command leads to, its own first."""
    found = dict.fromkeys((each, folder) for each in shell_text.simple_commands(command))
    waiting = list(found)
    while waiting and len(found) < _MOST_CALLS:
        for body, place in _called(*waiting.pop(0), files):
            inner = (each for line in shell_text.commands(body) for each in shell_text.simple_commands(line))
            new = [(each, place) for each in inner if (each, place) not in found]
            found |= dict.fromkeys(new)
            waiting += new
    return [each for each, _ in found]
