from pathlib import Path

import pytest
from msgspec.structs import fields

from towpath.commands.settings.settings_file import parse
from towpath.model.errors import UserError
from towpath.model.settings import STAGE_KEYS, Agent, Jira, Linear, Settings, Temporal

AGENT = '\n[agents.a]\ncommand = "true"\n'
SHORT = 'stages = ["claim", "build", "merge"]\n'
ARMED = 'stages = ["claim", "build", "arm", "merge"]\n'


def test_forgiving_forms_mean_the_same():
    clean = parse('check_timeout = "90m"\ncopy = [".env"]\nland = "push"\n[merge]\nappend_only = ["N"]', "x")
    loose = parse('Check-Timeout = "1h 30 min"\nCOPY = ".env"\nland = "Push"\n[Merge]\nappendOnly = "N"', "x")
    assert loose == clean and clean.check_timeout == 5400


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_windows_is_read(repo, encoding):
    (repo.root / "towpath.toml").write_bytes(f"slots = 7\n{SHORT}{AGENT}".replace("\n", "\r\n").encode(encoding))
    assert repo.json("status")["slots"]["total"] == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slot = 3", "slot is not a setting. Did you mean slots?"),
        ("[checkpoint]\nevrey = '1s'", "checkpoint.evrey is not a setting. Did you mean every?"),
        ("[merge]\nslots = 3", "Move it above"),
        ("slots = 'four'", "slots must be a whole number"),
        ("slots = 0", "slots must be a whole number, 1 or more"),
        ("slots = true", "slots must be"),
        ("check = 3", "check must be a command"),
        ("check_timeout = 60", "check_timeout must be a duration"),
        ("land = 'pull_request'", "Did you mean pull-request?"),
        ("[agents.a]\nenv = 'x'", "agents.a.env must be a table"),
        ("base = main", "line 1"),
    ],
)
def test_a_wrong_key_or_type_is_named(text, cause):
    with pytest.raises(UserError) as caught:
        parse(text, "towpath.toml")
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "names no agent"),
        (AGENT, "arm needs an agent of its own"),
        (
            f'{ARMED}{AGENT}vendor = "Acme"\n[agents.b]\ncommand = "x"\nvendor = "acme"\n[stage.arm]\nagent = "b"',
            "vendor",
        ),
        (f'{ARMED}[agents.claude]\n[agents.b]\ncommand = "claude -p"\n[stage.arm]\nagent = "b"', "vendor anthropic"),
        (f'stages = ["build", "merge"]{AGENT}', "must begin with claim"),
        (f'stages = ["claim", "build", "code_review", "merge"]{AGENT}', "Did you mean code-review?"),
        (f'{SHORT}{AGENT}[stage.lint]\nkind = "command"\ncommand = "x"', "would never run"),
        (f'{SHORT}{AGENT}[stage.build]\nagent = "nobody"', "there is no [agents.nobody]"),
        (f'{SHORT}{AGENT}[stage.build]\nprompt = "missing.md"', "no such file"),
        (f'{SHORT}land = "push"{AGENT}', "needs a remote"),
        (f'{SHORT}base = "nonesuch"{AGENT}', "does not exist"),
        (f"{SHORT}[agents.codex]", "`codex` is not on PATH"),
    ],
)
def test_settings_that_cannot_work_stop_a_run_before_it_starts(repo, text, cause):
    (repo.root / "towpath.toml").write_text(text)
    assert cause in repo.run(expect=2).stderr


def install(repo, *programs):
    (repo.folder / "bin").mkdir()
    for name in programs:
        repo.script(f"bin/{name}", '#!/bin/sh\ntouch "$OUT/ran"\n')
    repo.env["PATH"] = f"{repo.folder / 'bin'}:{repo.env['PATH']}"


def test_init_with_two_vendors_arms_with_the_second_and_starts_neither(repo):
    install(repo, "claude", "codex")
    repo.commit({"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": "{}", ".gitignore": ".env\n"})
    (repo.root / ".env").touch()
    said = repo.cli("init", cwd=repo.root / ".git").stdout
    settings = parse((repo.root / "towpath.toml").read_text(), "x")
    assert (settings.base, settings.setup, settings.copy) == ("main", "npm ci", (".env",))
    assert settings.check.startswith("npm test -- --json ")
    chosen = [(stage.agent, stage.model) for stage in settings.stage.values() if stage.agent]
    assert chosen == [("claude", "haiku"), ("claude", ""), ("codex", "")]
    assert "claude may edit its own checkout" in said
    assert repo.git("status", "--porcelain") == "?? towpath.toml"
    assert not (repo.out / "ran").exists()


def test_init_with_one_vendor_leaves_arm_out_says_what_that_costs_and_never_overwrites(repo):
    install(repo, "codex")
    result = repo.json("init")
    assert "arm" not in result["stages"] and "second vendor" in result["warnings"][0]
    with (repo.root / "towpath.toml").open("a") as file:
        file.write("# mine\n")
    assert repo.json("init")["written"] is False
    assert (repo.root / "towpath.toml").read_text().endswith("# mine\n")


def test_outside_a_repository_the_error_says_so(repo):
    assert "not in a git repository" in repo.cli("init", cwd=repo.out, expect=2).stderr


def test_every_setting_is_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    tables = {field.name: field.type for field in fields(Settings) if hasattr(field.type, "__struct_fields__")}
    tables |= {"temporal": Temporal, "linear": Linear, "jira": Jira}
    keys = [f"{name}.{key}" for name, table in tables.items() for key in table.__struct_fields__]
    keys += [key for record in (Settings, Agent) for key in record.__struct_fields__] + list(STAGE_KEYS)
    assert [key for key in keys if f"`{key}`" not in page and key not in (*tables, "agents", "stage")] == []
