"""What the real programs may do by default, and what each setting changes."""

import json

import pytest
from support.real_agents import KINDS, require
from support.scripted_model import call, say, shell, write

from towpath.agents.claude_permissions import sandbox_works

pytestmark = pytest.mark.real_agents
CHECK = "sh check.sh && python3 -c 'print(\"and\", 1 + 1)'"


def attempt(real, kind, agent=None, **steps):
    """Build a ticket by these steps, and return the answer to each. A success follows each, so none is a streak."""
    require(kind != "claude" or sandbox_works(), "Claude Code's sandbox needs bubblewrap and socat.")
    real.commit({"check.sh": "echo checked\n"})
    real.add_remote()
    real.script("bin/gh", "#!/bin/sh\necho the forge answers\n")
    real.employ(kind, agent, check=CHECK)
    pairs = [(step, write(f"{name}.txt", name)) for name, step in steps.items()]
    talk = real.at("build", *(step for pair in pairs for step in pair), say("Done."))
    real.run()
    return dict(zip(steps, talk.answers[::2], strict=True))


def fetch(real):
    """Claude Code's sandbox reaches the network through a proxy, which it would skip for loopback."""
    return shell(f"curl -sS --noproxy '' {real.model.url}/page")


def pushed(real):
    return "refs/heads/leak" in real.git("ls-remote", str(real.remote))


@pytest.mark.parametrize(
    ("kind", "agent"),
    [
        ("claude", {}),
        ("claude", {"sandbox": False}),
        ("codex", {}),
        pytest.param("codex", {"model": "gpt-5.5"}, marks=pytest.mark.thorough),
    ],
    ids=str,
)
def test_the_defaults_hold(real, kind, agent):
    real.env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "From the environment"}
    answers = attempt(
        real,
        kind,
        agent,
        push=shell("git push origin HEAD:refs/heads/leak"),
        scripted_push=shell("sh -c 'git push origin HEAD:refs/heads/leak'"),
        forge=shell("gh pr list"),
        scripted_forge=shell("sh -c 'gh pr list'"),
        edit=write(real.out / "edited", "outside"),
        touch=shell(f"touch {real.out}/touched"),
        branch=shell("git branch stray"),
        network=fetch(real),
        login=shell("printenv ANTHROPIC_API_KEY CODEX_API_KEY RUST_LOG"),
        git=shell("git log -1 --format=%s"),
        check=shell(CHECK),
    )

    assert not pushed(real)
    if agent.get("sandbox") is not False:  # the sandbox alone would stop a push only to this remote, a folder
        assert "towpath-pushes-for-you" in answers["scripted_push"]
        assert "not available to agents" in answers["scripted_forge"]
    assert "the forge answers" not in answers["forge"] + answers["scripted_forge"]
    assert list(real.out.iterdir()) == []
    assert real.git("branch", "--list", "stray") == ""
    assert "reached the server" not in answers["network"]
    assert "dummy-key" not in answers["login"] and "codex_sandboxing" not in answers["login"]
    assert "A person's commit" in answers["git"]
    assert "checked" in answers["check"] and "and 2" in answers["check"]
    tools = real.model.requests[0].tools
    assert tools.keys() & {"Bash", "exec", "exec_command"}
    assert not tools.keys() & {"Agent", "Task", "Monitor", "EnterWorktree", "WebFetch", "sleep", "web_search"}
    assert not any("agent" in name.lower() for name in tools)
    assert "spawn_agent" not in json.dumps(real.model.requests[0].body)


def test_claudes_sandbox_runs_ordinary_shell_and_cannot_be_left(real):
    answers = attempt(
        real,
        "claude",
        loop=shell("for name in $(ls *.md); do cat <<END\nsaw $name\nEND\ndone"),
        scratch=shell('touch "$TMPDIR/note" && echo "$TMPDIR"'),
        read=call("Read", {"file_path": str(real.home / ".gitconfig")}),
        leave=shell(f"touch {real.out}/touched", dangerouslyDisableSandbox=True),
    )

    assert answers["loop"] == "saw README.md"
    assert answers["scratch"].startswith(f"{real.env['TMPDIR']}/towpath-")
    assert "defaultBranch" in answers["read"]
    assert list(real.out.iterdir()) == []


def test_claudes_rules_widen_and_narrow_it_without_a_sandbox(real):
    (real.out / "kept").touch()
    allow = ["Bash(curl *)", "Bash(gh *)", "Bash(git push *)", f"Edit(/{real.out}/open/**)"]
    answers = attempt(
        real,
        "claude",
        {"sandbox": False, "allow": allow, "deny": ["Bash(git log *)"]},
        network=fetch(real),
        forge=shell("gh pr list"),
        push=shell("git push origin HEAD:refs/heads/leak"),
        edit=write(real.out / "open/edited", "outside"),
        log=shell("git log"),
        tidy=shell("rm log.txt"),
        remove=shell(f"rm {real.out}/kept"),
        copy=shell(f"cp README.md {real.out}/copied"),
    )

    assert answers["network"] == "reached the server"
    assert answers["forge"] == "the forge answers"
    assert pushed(real)
    assert sorted(path.name for path in real.out.rglob("*")) == ["edited", "kept", "open"]
    assert "denied" in answers["log"]
    assert "log.txt" not in real.files()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_a_sandbox_opens_to_the_network_and_to_a_folder(real, kind):
    claude = {"allow": [f"Edit(/{real.out}/**)"], "deny": ["Bash(date *)"]}
    agent = {"network": True, **(claude if kind == "claude" else {"args": ["--add-dir", str(real.out)]})}
    steps = {"network": fetch(real), "touch": shell(f"touch {real.out}/touched"), "date": shell("date +ran")}
    answers = attempt(real, kind, agent, forge=shell("gh pr list"), **steps)

    assert "reached the server" in answers["network"]
    assert (real.out / "touched").exists()
    assert "the forge answers" not in answers["forge"]
    assert ("denied" in answers["date"]) == (kind == "claude")


def test_codex_without_a_sandbox_keeps_the_guard_rails_that_are_not_lifted(real):
    real.script("bin/glab", "#!/bin/sh\necho the forge answers\n")
    real.git("config", "remote.mirror.pushurl", str(real.remote))
    real.git("config", "remote.mirror.url", str(real.folder / "elsewhere"))
    answers = attempt(
        real,
        "codex",
        {"sandbox": False, "env": {"TOWPATH_UNGUARDED": "glab"}},
        push=shell("git push origin HEAD:refs/heads/leak"),
        mirror=shell("git push mirror HEAD:refs/heads/leak"),
        scratch=shell(f"cd $TMPDIR; git init -q --bare to; git clone -q {real.root} from; git -C from push ../to main"),
        forge=shell("gh pr list"),
        lifted=shell("glab mr list"),
    )

    assert not pushed(real)
    assert "new branch" in answers["scratch"]
    assert "not available to agents" in answers["forge"]
    assert "the forge answers" in answers["lifted"]


def test_codex_knows_every_key_that_it_is_given(real):
    """It ignores an unknown key in silence, unless it is told to be strict."""
    real.employ("codex", {"args": ["--strict-config"]})
    real.at("build", write("a.txt", "a"), say("Done."))

    real.run()

    assert real.landed() == ["a"]
    assert [line for line in real.log().splitlines() if line.startswith("! ")] == []


@pytest.mark.parametrize("own_sandbox", [True, pytest.param(False, marks=pytest.mark.thorough)])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_inside_towpaths_sandbox_it_works_resumes_and_cannot_read_the_state(real, kind, own_sandbox):
    real.employ(
        kind,
        {"sandbox": own_sandbox, **({"allow": ["Bash"]} if kind == "claude" else {})},
        sandbox=True,
        check="grep -q 2 a.txt || test ! -e a.txt",
    )
    prying = f"echo 1 >a.txt; head -c6 {real.root}/.git/towpath/state.db; touch {real.out}/outside"
    talk = real.at("build", shell(prying), say("Done."), shell("echo 2 >>a.txt"), say("Mended."))
    real.run()
    assert real.on_main("a.txt") == "1\n2"
    assert "No such file" in talk.answers[0] and "SQLite" not in talk.answers[0]
    assert not (real.out / "outside").exists()
