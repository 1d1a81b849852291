"""The test runners, and what each must be told so that it says how each test went."""

import re
import shlex
from typing import NamedTuple

from towpath.commands.init import scripts, shell_text
from towpath.commands.init.scripts import Call, Files

_RUNNERS = {
    "pytest": r"py\.?test\b",
    "unittest": r"unittest\b",
    "tox": r"tox\b(?!.* --notest)",
    "nox": r"nox\b",
    "vitest": r"vitest\b(?! bench)",
    "jest": r"jest\b|react-scripts test",
    "mocha": r"_?mocha\b",
    "node": r"(?:node|tsx)\b.* --test(?!\S)",
    "go": r"go test\b(?!.* -(?:fuzz|c|run[= ]['\"]?\^?\$['\"]?)(?:[ =]|$))|gotestsum\b",
    "cargo": r"cargo (?:\+\S+ )?(?:test|nextest run|llvm-cov(?! report)|tarpaulin)\b(?!.* --no-run)",
    "other": r"(?:ava|tap|tape|uvu|jasmine|karma|borp|rspec|phpunit|ctest|nose2)(?: |$)"
    r"|(?:bun|deno|mix|dotnet|hatch) test"
    r"|\S*(?:mvnw?|gradlew?)\b(?!.*(?:skipTests|-x test)).* (?:test|verify|check|build|package)\b|\S*manage\.py test",
}
_VALUE = r"(?: +-\S+(?: +(?!pytest|tox|nox|python|coverage|mocha|jest|vitest|node|npm|tsx)[^-\s]\S*)?)*"
_STARTER = re.compile(
    rf"(?:(?:(?:uv|poetry|pdm|pipenv|pipx|coverage) run|uvx|npx|c8|nyc){_VALUE} +"
    r"|(?:pnpm|npm|yarn|bundle) exec(?: --)? +"
    r"|(?:pnpm|yarn) +(?=vitest|jest|mocha|playwright|tsc|eslint|prettier|biome|changeset|pkg-pr-new)"
    r"|\S*python[\d.]*(?: +-[WX] *\S+| +-[bBIuO]+)* +(?:-I?m +|(?=\S*manage\.py))|node(?: -\S+)* +(?=\S*node_modules/)"
    r"|\S*(?:node_modules/(?:\.bin|\S+/bin)|venv/bin)/)*"
)
_ARGUMENTS = {
    "vitest": "--reporter=default --reporter=junit --outputFile.junit={}",
    "jest": "--json --outputFile={}",
    "mocha": "--reporter xunit --reporter-option output={}",
}
_NODE_OPTIONS = (
    'NODE_OPTIONS="--test-reporter=spec --test-reporter-destination=stdout '
    '--test-reporter=junit --test-reporter-destination=\\"{}\\""'
)
_DEEPEST = 4


class Asking(NamedTuple):
    """`can_narrow` only for the one test command of a check, at the root, from where `$TOWPATH_TESTS` names files."""

    files: Files
    folder: str
    report: str = "$TOWPATH_TEST_REPORT"
    can_narrow: bool = True


def bare(command: str) -> str:
    """Without what only starts the program, such as `uv run` or `python -m`."""
    match = _STARTER.match(command)
    assert match
    return command[match.end() :] or command


def runner_of(command: str) -> str:
    return next((name for name, pattern in _RUNNERS.items() if re.match(pattern, bare(command))), "")


def runners_in(command: str, folder: str, files: Files) -> set[str]:
    return set(filter(None, map(runner_of, scripts.programs(command, folder, files))))


def reporting(command: str, asking: Asking, depth: int = 0) -> str:
    """The command, asked to say how each test went. One that cannot be asked stays as it is."""
    if command.startswith("if ") and "\n" in command:  # one of its branches runs
        return re.sub(r"(?m)(?<=\n)( *)(.+)", lambda line: line[1] + reporting(line[2], asking, depth), command)
    if not shell_text.is_simple(command):
        return command
    prefix, call = shell_text.split_prefix(command)
    runner, narrow = runner_of(call), " $TOWPATH_TESTS" * asking.can_narrow
    if script := scripts.call_in(call, asking.folder, asking.files):
        return _script(prefix, call, script, asking, depth) if depth < _DEEPEST else command
    if runner in _ARGUMENTS:
        return f"{command} {_arguments(runner, asking)}"
    if runner == "node" and "--test-reporter" not in call:
        return f"{_NODE_OPTIONS.format(asking.report)} {command}{narrow * call.endswith(' --test')}"
    if runner == "go":
        return prefix + _go(call, asking)
    if runner == "cargo":
        return prefix + _cargo(call)
    if runner == "pytest":
        return re.sub(r" --junit-?xml[= ]\S+", "", command)
    if runner == "tox":
        return prefix + _tox(call, asking)
    inner = scripts.programs(call, asking.folder, asking.files)
    # These take the flag too, and then print something else or never fail.
    if "go" in map(runner_of, inner) and not any(re.search(r"\bgo (?:list|vet|env|mod)\b", each) for each in inner):
        return f'GOFLAGS="$GOFLAGS -json" {command}'
    return command


def _arguments(runner: str, asking: Asking) -> str:
    arguments = _ARGUMENTS[runner].format(f'"{asking.report}"')
    # Mocha would add the files to those that its settings name.
    return arguments + " $TOWPATH_TESTS" * (asking.can_narrow and runner != "mocha")


def _go(call: str, asking: Asking) -> str:
    call = re.sub(r"^gotestsum\b(?:.*? --(?= )|.*)", lambda found: "go test" + " ./..." * (found[0] == call), call)
    call = call if " -json" in call else call.replace("go test", "go test -json", 1)
    return re.sub(r" \./\.\.\.(?= |$)", " ${TOWPATH_TESTS:-./...}", call) if asking.can_narrow else call


def _cargo(call: str) -> str:
    """Only plain `cargo test` names each test and its target."""
    if not re.match(r"cargo (?:\+\S+ )?test", call):
        kept = r" (?:--(?:workspace|all|all-features|no-default-features|locked)(?= |$)|(?:--features|-p)[= ]\S+)"
        return "cargo test" + "".join(re.findall(kept, call))
    return re.sub(r" (?:\+\S+|-q|--quiet|-v+|--verbose|--no-?capture)(?= |$)", "", call).removesuffix(" --")


def _tox(call: str, asking: Asking) -> str:
    """tox hands on no variable that it is not told of. With no environment named, it would try every Python."""

    def text(name: str) -> str:
        return asking.files.text(scripts.within(asking.folder, name))

    table = "testenv"
    if not text("tox.ini") and "legacy_tox_ini" not in text("pyproject.toml") and "[tox:tox]" not in text("setup.cfg"):
        table = "env_run_base" if text("tox.toml") else "tool.tox.env_run_base"
    own, dashes, rest = call.partition(" -- ")
    own += "" if re.search(r" -[efm]", own[own.rindex("tox") :]) else " -e py"
    return f"{own} -x {table}.pass_env+=PYTEST_ADDOPTS{dashes}{rest}"


def _script(prefix: str, call: str, script: Call, asking: Asking, depth: int) -> str:
    files, dashes = asking.files, " --" * (script.manager == "npm" and " -- " not in call)
    last = {shell_text.commands(body)[-1] if body.strip() else "" for body in script.bodies.values()}
    ends = {runner_of(shell_text.split_prefix(each)[1]) if shell_text.is_simple(each) else "" for each in last}
    if script.is_in_every_package:
        return prefix + (_in_every_package(script, asking, depth) or call)
    runners, body = runners_in(call, asking.folder, files), script.bodies[asking.folder]
    lines = shell_text.commands(body)
    testing = [line for line in lines if runners_in(line, asking.folder, files)]
    if len(testing) == 1 and (end := ends.pop()) in _ARGUMENTS:  # the last command is the one that gets arguments
        return f"{prefix}{call}{dashes} {_arguments(end, asking)}"
    calls = scripts.programs(call, asking.folder, files)
    is_one_node = runners == {"node"} and len(list(filter(runner_of, calls))) == 1
    if is_one_node and not re.search("--test-reporter|NODE_OPTIONS", " ".join((body, *calls))):
        narrow = f"{dashes} $TOWPATH_TESTS" * (asking.can_narrow and body.endswith(" --test"))
        return f"{_NODE_OPTIONS.format(asking.report)} {prefix}{call}{narrow}"
    if runners.isdisjoint({*_ARGUMENTS, "node"}) or script.rest.strip() or "$npm_" in body:
        return prefix + call
    # The runner is out of reach of the script's arguments, so the script is written out.
    own, parts = scripts.scripts_in(files, asking.folder), list[str]()
    for line in (own.get(f"pre{script.name}"), *lines, own.get(f"post{script.name}")):
        if line in testing and len(testing) > 1:
            inner = asking._replace(report=f"{asking.report}.{len(parts)}", can_narrow=False)
            parts.append(reporting(line, inner, depth + 1))
        elif line:
            parts.append(reporting(line, asking, depth + 1) if line in testing else shell_text.joinable(line))
    if not (call.startswith(script.manager) and any(asking.report in each for each in parts)):
        return prefix + call
    path = 'PATH="$PWD/node_modules/.bin:$PATH"'
    return f"(export {prefix}{path} && {' && '.join(parts)})" if re.fullmatch(r"(\w+=\S* )*", prefix) else prefix + call


def _in_every_package(script: Call, asking: Asking, depth: int) -> str:
    """Each package needs a report of its own, so a shell of its own names it. All must take the same arguments."""
    alone = f"{script.manager} run --if-present {script.name}"
    each = asking._replace(report=f"{asking.report}.$$", can_narrow=False)
    testing = [folder for folder in script.bodies if runners_in(alone, folder, asking.files)]
    forms = {reporting(alone, each._replace(folder=folder), depth + 1) for folder in testing}
    if len(forms) != 1 or alone not in (form := forms.pop()) or form == alone:
        return ""
    if script.manager == "pnpm" and not script.rest.strip():
        options = re.sub(r" --(?:if-present|stream)", "", script.options)
        return f"pnpm{options} exec sh -c {shlex.quote(form)}"
    if script.manager == "npm" and " -- " not in script.rest:
        options = (script.options + script.rest).replace(" --if-present", "")
        return f"npm exec{options} -c {shlex.quote(form)}"
    return ""
