"""The logins that the sandbox hides, with real bubblewrap and a scratch home."""

import pytest
from support.real_agents import require

from towpath.agents.clouds import needed_by
from towpath.checkouts import sandbox
from towpath.model import Agent

AWS = [".aws/credentials", "elsewhere/aws", "AWS_SECRET_ACCESS_KEY"]
GOOGLE = [".config/gcloud/credentials.db", "elsewhere/google.json"]
OTHERS = [".kube/config", ".docker/config.json", ".azure/tokens", ".pypirc", ".cargo/credentials.toml", ".npmrc"]
OWN_FORMS = {
    ".yarnrc": '"//mirror.invalid/:_authToken" "s3cret"',
    ".bunfig.toml": 'registry = { url = "https://mirror.invalid", token = "s3cret" }',
    ".gradle/gradle.properties": "gpr.key=s3cret\nnexusPass=s3cret",
    ".bundle/config": 'BUNDLE_GEMS__INVALID: "me:s3cret"',
    ".cargo/config.toml": '[registry]\ntoken = "s3cret"',
    ".config/git/config": '[url "https://s3cret@git.invalid/"]\ninsteadOf = x:',
}
EVERY = [*AWS, *GOOGLE, *OTHERS, *OWN_FORMS, "NPM_TOKEN", "UV_INDEX_URL"]
# Writes the name of each file and variable in which the token can be read.
LOOK = """#!/bin/bash
{ (cd ~; grep -Rls s3cret .[a-z]* elsewhere); env | grep s3cret | cut -d= -f1; } >"$OUT/$1"
cat ~/.npmrc ~/.pypirc >"$OUT/$1-settings"
"""


@pytest.fixture
def seen(repo):
    require(not sandbox.obstacle(), sandbox.obstacle())
    for name in EVERY:
        if name.isupper():
            repo.env[name] = "https://me:s3cret@mirror.invalid"
        else:
            (repo.home / name).parent.mkdir(parents=True, exist_ok=True)
            usual = "registry=https://mirror.invalid\n//mirror.invalid/:_authToken=s3cret"
            (repo.home / name).write_text(f"{OWN_FORMS.get(name, usual)}\n")
    repo.env["AWS_SHARED_CREDENTIALS_FILE"] = str(repo.home / "elsewhere/aws")
    repo.env["GOOGLE_APPLICATION_CREDENTIALS"] = str(repo.home / "elsewhere/google.json")
    look = repo.script("look", LOOK)

    def run(builder, reviewer, caches=(), **settings):
        verdict = """echo '{"verdict": "pass"}' >"$TOWPATH_RESULT" """
        agents = {
            "agent": {"command": f"{look} builder; echo a >a.txt", **builder},
            "other": {"command": f"{look} reviewer; {verdict}", **reviewer},
        }
        commands = {"setup": f"{look} setup", "check": f"{look} check", "caches": [str(repo.out), *caches]}
        repo.configure(review="pass", agents=agents, stage={"code-review": {"agent": "other"}}, **commands, **settings)
        repo.add("a")
        repo.run()
        return {who: set(repo.read(who).split()) for who in ("setup", "check", "builder", "reviewer")}

    return run


def test_only_the_agent_whose_model_needs_a_login_sees_it(repo, seen):
    found = seen({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, {"model": "vertex_ai/gemini"}, sandbox=True)
    assert found == {"setup": set(), "check": set(), "builder": set(AWS), "reviewer": set(GOOGLE)}
    assert repo.read("check-settings").split() == ["registry=https://mirror.invalid"]


def test_an_inherited_switch_shows_nothing_and_caches_shows_what_it_names(repo, seen):
    repo.env["CLAUDE_CODE_USE_BEDROCK"] = "1"
    found = seen({}, {}, ["~/.npmrc", "~/.vault-token"], sandbox=True)
    assert list(found.values()) == [{".npmrc", "NPM_TOKEN", "UV_INDEX_URL"}] * 4
    assert not (repo.home / ".vault-token").exists()


def test_all_are_in_sight_with_no_sandbox(seen):
    """Or the tests above could pass on a slip in the script."""
    assert seen({}, {})["check"] == set(EVERY)


@pytest.mark.parametrize(
    ("agent", "env", "files", "needed"),
    [
        (Agent("claude"), {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, {"aws"}),
        (Agent("claude"), {"CLAUDE_CODE_USE_BEDROCK": "0"}, {".claude/settings.json": "{"}, set()),
        (Agent("claude"), {}, {".claude/settings.json": '{"env": {"CLAUDE_CODE_USE_VERTEX": 1}}'}, {"google"}),
        (Agent("codex"), {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, set()),
        (Agent("codex"), {}, {".codex/config.toml": 'model_provider = "amazon-bedrock"'}, {"aws"}),
        (Agent("acp", ("gemini",)), {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, {}, {"google"}),
        (Agent("acp", ("opencode",), model="amazon-bedrock/claude"), {}, {}, {"aws"}),
        (Agent("acp", ("opencode",), model="anthropic/claude"), {}, {}, set()),
    ],
)
def test_how_each_program_says_that_its_model_is_on_a_cloud(tmp_path, agent, env, files, needed):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert needed_by(agent, {"HOME": str(tmp_path), **env}) == needed
