"""What a check calls: package scripts, Makefile recipes, task runners' entries, and the shell scripts that those run.

It is read from the base. Any word of a command that names an entry counts as a call, which errs toward asking.
"""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

Read = Callable[[str], str | None]  # a file's text, by its path
Entries = dict[str, str]

_ALWAYS = "*"  # the entry for what bears on all the others
_WORD = re.compile(r"[\w@./:*-]+")
_SHELL_SCRIPT = re.compile(
    r"(?:^|[\s;&|(@\"'])(?:(?:ba|z|da)?sh +|source +)?((?:\./)?[\w./-]+\.(?:sh|bash)|\./[\w./-]+)"
)
_TOOLING = re.compile(r"(?:\./)?(?:scripts?|tools|\.?ci)/")
_JUDGES = re.compile(r"\b(?:tests?|check|lint|ci|run|verify)(?![a-z])")
_INTERPRETED = re.compile(r"\b(?:node|python[\d.]*|tsx|ruby|perl) +((?:\./)?(?:scripts?|tools|bin|ci)/[\w./-]+\.\w+)")
_FOLDER = re.compile(r"(?:\bcd|-C|--prefix|--dir|--cwd|--directory)[ =]+['\"]?([\w./-]+)")
_WORKSPACES = re.compile(r"\b(?:turbo|nx|lerna|workspaces?|foreach)\b|\s(?:-r|-w|-ws|-F|--recursive|--filter)\b")
_MAKE_SETTINGS = re.compile(
    r"(?:\.(?!PHONY)[A-Z_]+|SHELL|MAKEFLAGS|export|-?include|ifn?eq|ifn?def|else)\b|set |import "
)


def _flat(table: Any) -> Entries:
    return {str(name): json.dumps(value, sort_keys=True, default=str) for name, value in (table or {}).items()}


def _scripts(text: str) -> Entries:
    document = json.loads(text)
    return _flat(
        document.get("scripts") or document.get("tasks") or document.get("targets") or document.get("pipeline")
    )


def _recipes(text: str) -> Entries:
    """A Makefile's or a justfile's targets and variables."""
    found: Entries = {}
    names: list[str] = []
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if line[0] not in " \t" and names[-1:] != ["endef"]:
            variable = re.match(r"(?:override |(define) )?(\w+)\s*(?:[:+?!]*=|$)", line)
            if _MAKE_SETTINGS.match(line):
                names = [_ALWAYS]
            elif variable:
                names = [variable[2], *["endef"] * bool(variable[1])]
            elif rule := re.match(r"@?([^:=.][^:]*)::?(.*)", line):
                # Files that a target is made from are the project's own affair. Other targets are calls.
                names = rule[1].split()
                line = " ".join(word for word in rule[2].split() if ";" in line or not re.search(r"[./$%]", word))
                found.setdefault("", names[0])  # the default one
            else:
                names = []
        for name in names:
            found[name] = f"{found.get(name, '')}\n{line.strip()}"
        names = [] if line.startswith("endef") else names
    return found


def _taskfile(text: str) -> Entries:
    import yaml

    try:
        document = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error
    return _flat(document.get("tasks")) | _flat(document.get("vars")) | _flat({_ALWAYS: document.get("env")})


def _pyproject(text: str) -> Entries:
    tool = tomllib.loads(text).get("tool", {})
    tables = [tool.get(name, {}).get(key) for name, key in (("poe", "tasks"), ("pdm", "scripts"), ("taskipy", "tasks"))]
    tables += [env.get("scripts") for env in tool.get("hatch", {}).get("envs", {}).values()]
    found: Entries = {"tox": json.dumps(_commands_in(tool.get("tox", {})))} if "tox" in tool else {}
    for name, value in (pair for table in tables for pair in _flat(table).items()):
        found[name] = found.get(name, "") + value
    return found


def _commands_in(table: dict[str, Any]) -> dict[str, Any]:
    """All of tox's settings but the packages that it installs."""
    rest = {key: value for key, value in table.items() if key not in ("deps", "extras", "dependency_groups")}
    return {key: _commands_in(value) if isinstance(value, dict) else value for key, value in rest.items()}


def _tox(text: str) -> Entries:
    parser = configparser.RawConfigParser()
    parser.read_string(text)
    sections = {name: dict(parser[name]) for name in parser.sections() if name.startswith(("tox", "testenv"))}
    return {_ALWAYS: json.dumps(_commands_in(sections))}


def _whole(text: str) -> Entries:
    return {_ALWAYS: text}


def _lines(pattern: str) -> Callable[[str], Entries]:
    return lambda text: {_ALWAYS: "\n".join(line for line in text.splitlines() if re.search(pattern, line))}


_NODE = r"npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|npm-run-all2?|node --run"
# By the programs that read them.
_FILES: dict[str, dict[str, Callable[[str], Entries]]] = {
    _NODE: {"package.json": _scripts, ".npmrc": _lines("shell|node-options|ignore-scripts")},
    "turbo": {"turbo.json": _scripts},
    "nx": {"project.json": _scripts},
    "deno": {"deno.json": _scripts},
    "composer": {"composer.json": _scripts},
    r"g?make|MAKE": dict.fromkeys(("GNUmakefile", "makefile", "Makefile"), _recipes),
    "just": dict.fromkeys(("justfile", "Justfile", ".justfile"), _recipes),
    "task": dict.fromkeys(("Taskfile.yml", "Taskfile.yaml"), _taskfile),
    "poe|pdm|hatch|task|tox": {"pyproject.toml": _pyproject},
    "tox": {"tox.ini": _tox, "tox.toml": lambda text: {_ALWAYS: json.dumps(_commands_in(tomllib.loads(text)))}},
    "nox": {"noxfile.py": _whole},
    "invoke|inv": {"tasks.py": _whole},
    "rake": {"Rakefile": _whole},
    "cargo": {".cargo/config.toml": _lines(r"^\s*(?:runner|test)\s*=")},
}


def _entries(parse: Callable[[str], Entries], text: str | None) -> Entries:
    try:
        return {name: entry for name, entry in parse(text.lstrip("\ufeff")).items() if entry} if text else {}
    except (ValueError, AttributeError, TypeError, RecursionError, configparser.Error):
        return _whole(text or "")


def _is_called(name: str, words: set[str]) -> bool:
    """npm runs `pretest` and `posttest` with `test`, and `run-s test:*` runs several."""
    names = {name, name.removeprefix("pre"), name.removeprefix("post")}
    starts = tuple(word.rstrip("*") for word in words if word.endswith(":*"))
    return name == _ALWAYS or not names.isdisjoint(words) or name.startswith(starts)


def changed(commands: Iterable[str], paths: Iterable[str], old: Read, new: Read) -> list[str]:
    """What the commands call that differs between two versions, given the `paths` that do."""
    paths, text = set(paths), _without_projects_own("\n".join(commands))
    called: dict[tuple[str, str], bool] = {}  # by file and entry, whether it differs
    while True:
        more = [found for found in _calls(text, paths, old, new) if found[:2] not in called]
        if not more:
            labels = (
                (path if name == _ALWAYS else f"{name} in {path}") for (path, name), is_new in called.items() if is_new
            )
            return list(dict.fromkeys(labels))
        called |= {(path, name): before != after for path, name, before, after in more}
        for path, name, before, _ in more:
            is_script = name == _ALWAYS and (path.endswith("sh") or before.startswith("#!"))
            text += "\n" + (_without_projects_own(before) if is_script else before)


def _without_projects_own(commands: str) -> str:
    """In a project of shell scripts, those that a test runs are the work and no judge."""
    return _SHELL_SCRIPT.sub(
        lambda call: call[0] if _TOOLING.match(call[1]) or _JUDGES.search(call[1]) else " ", commands
    )


def _calls(text: str, paths: set[str], old: Read, new: Read) -> Iterable[tuple[str, str, str, str]]:
    """Each as its file, its name, and its text before and after."""
    words = set(_WORD.findall(text))
    words |= {word.removeprefix("npm:") for word in words} | ({"test"} if re.search(r"\bnpm t(st)?\b", text) else set())
    folders = {"", *(posixpath.normpath(folder) for folder in _FOLDER.findall(text))}
    if _WORKSPACES.search(text):
        folders |= {posixpath.dirname(path) for path in paths if path.endswith(".json") and old(path) is not None}
    files = {
        name: parse for programs, known in _FILES.items() if _names(programs, text) for name, parse in known.items()
    }
    files |= dict.fromkeys(re.findall(r"(?m)(?:\bmake -f|^-?include) +([\w./-]+)$", text), _recipes)
    scripts = dict.fromkeys((*_SHELL_SCRIPT.findall(text), *_INTERPRETED.findall(text)), _whole)
    for folder in sorted(folders):
        for name, parse in (scripts | files).items():
            path = posixpath.normpath(posixpath.join(folder, name))
            source = old(path)
            if name not in files and not _is_script(name, source):
                continue
            before, after = _entries(parse, source), _entries(parse, new(path) if path in paths else source)
            is_bare = re.search(r"(?m)\b(?:make|just)(?: +-\S+)* *(?:$|[;&|])", text) is not None
            default = {"", before.get("", "")} if is_bare else set()
            for entry in sorted({*before, *after}):
                if entry in default or (entry and _is_called(entry, words)):
                    yield path, entry or _ALWAYS, before.get(entry, ""), after.get(entry, "")


def _names(programs: str, text: str) -> bool:
    return re.search(rf"(?<![\w-])(?:{programs})(?![\w.-])", text) is not None


def _is_script(name: str, source: str | None) -> bool:
    """`./src/x.py` may be only an argument."""
    return source is not None and (
        source.startswith("#!") or name.endswith((".sh", ".bash")) or bool(_TOOLING.match(name))
    )
