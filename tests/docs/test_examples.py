"""The manual's examples. A `console` block is run, `towpath.toml` blocks are loaded, and all commands are parsed."""

import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import click
import pytest
import tomlkit

from towpath.cli.main import towpath
from towpath.commands.settings import settings_file
from towpath.git import Repo

from . import scenes

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
# What differs from one run to the next.
VARYING = re.compile(
    r"\b[0-9a-f]{8,64}\b|\b\d\d:\d\d(?::\d\d)?\b|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b|\b[\d.]+ (?:ms|s|min)\b"
    r"|\d{8}-\d{6}\w*"
)


def blocks(page, language):
    return re.findall(rf"(?ms)^ *```{language}\n(.*?)^ *```", page.read_text())


def having(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.stem
    )


def examples(page):
    """Each command, and what the page shows under it."""
    return [
        each for block in blocks(page, "console") for each in re.findall(r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", block)
    ]


def outputs(repo, page):
    afterwards = getattr(scenes, page.stem.replace("-", "_"))(repo) or {}
    for command, _ in examples(page):
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        env = repo.env | {"PYTHONUNBUFFERED": "1"}
        said = subprocess.run(command, shell=True, cwd=repo.root, env=env, text=True, **merged).stdout
        said = re.sub(r"repos/repo-\w+", "repos/words-5d1c9a20", said).replace(str(repo.root), "/home/me/words")
        said = re.sub(r"\brepo-[0-9a-f]{6}\b", "words-60e5cb", said)
        said = said.replace("The remote origin is a folder on this same disk.\n", "")  # it stands in for a server
        yield said.replace(str(repo.home), "/home/me").replace(str(repo.folder), "/home/me")
        afterwards.get(command, lambda: None)()


def steady(text):
    return " ".join(VARYING.sub("_", text).split())


def matches(shown, said):
    """A line of … stands for lines that the page leaves out."""
    return re.fullmatch(".*".join(re.escape(steady(part)) for part in re.split(r"(?m)^ *…$", shown)), steady(said))


def test_only_what_varies_may_differ():
    assert matches("a 3 s\n…\nc\n", "a 90 ms\nb\nc") and not matches("a\n…\nc\n", "a\nb\nd")


@pytest.mark.slow
@having("console")
def test_each_command_prints_what_the_page_shows(repo, page):
    for (command, shown), said in zip(examples(page), outputs(repo, page), strict=True):
        assert matches(shown, said), f"$ {command}\n{said}"


@having("toml")
def test_each_example_of_settings_is_accepted(repo, page):
    repo.add_remote()
    repo.git("remote", "add", "private", str(repo.remote))
    for block in blocks(page, "toml"):
        given = tomllib.loads(block)
        known = ("brief", "build", "code-review", "simplify", "arm")
        own = [name for name in given.get("stage", {}) if name not in known]
        stages = ["claim", "build", "code-review", "simplify", *own, "merge"]
        agents = {"claude": {}, "codex": {}} | given.get("agents", {})
        (repo.root / "towpath.toml").write_text(tomlkit.dumps({"stages": stages, **given, "agents": agents}))
        assert settings_file.load(Repo.find(repo.root)).agents


def test_each_command_and_flag_that_a_page_names_exists():
    context, wrong, seen = click.Context(towpath), [], 0
    for page in PAGES:
        text = page.read_text()
        lines = [line for kind in ("sh", "console") for block in blocks(page, kind) for line in block.splitlines()]
        called = re.findall(r"(?m)(?:^(?:\$ )?|\| |exec |-- )(towpath [a-z].*)", "\n".join(lines))
        for call in (*called, *re.findall(r"`(towpath [a-z][^`\n]*)`", text)):
            _, name, *words = shlex.split(call.partition(" -- ")[0], comments=True)
            command, seen = towpath.get_command(context, name), seen + 1
            flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
            wrong += [(page.name, call) for word in words if word.startswith("--") and word not in flags]
    assert wrong == [] and seen > 100


def test_each_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", page.read_text()))
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
