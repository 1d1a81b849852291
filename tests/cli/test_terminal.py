import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support.repo import TOWPATH, WRITE_OWN_FILE, until

from towpath.cli.main import SECTIONS, towpath

HELD = f"echo working on $T; hold $T; echo finishing; {WRITE_OWN_FILE}"
ON_A_TERMINAL = "import os, sys; os.login_tty(int(sys.argv[1])); os.execv(sys.argv[2], sys.argv[2:])"


def test_status_puts_what_needs_a_person_first_with_a_command_to_paste(repo):
    repo.configure(f'[ $T = good ] || [ -e "$OUT/mended" ] && {WRITE_OWN_FILE}', attempts=1)
    repo.add("good", "bad")
    repo.run(expect=1)
    (repo.root / "deep").mkdir()
    for folder in (repo.root / "deep", repo.ticket("bad")["worktree"]):
        text = repo.cli("status", cwd=folder).stdout
        assert text.startswith("Needs you (1)\n  bad") and "Landed (1)" in text
    (repo.out / "mended").touch()
    repo.sh(re.search(r"towpath retry .*", text)[0])
    assert repo.json("run")["ok"]


@pytest.mark.parametrize("flags", [[], ["--all"], ["--json"], ["--json", "--all"]])
def test_status_cuts_a_long_list_unless_asked_for_all(repo, flags):
    repo.configure()
    repo.add_many(51)
    assert ("t50" in repo.cli("status", *flags).stdout) == bool(flags)


def test_status_ends_quietly_when_its_reader_has_gone(repo):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([TOWPATH, "status"], cwd=repo.root, env=repo.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("env", "heading"), [({}, b"\x1b[33m\x1b[1mNeeds you (1)\x1b[0m"), ({"NO_COLOR": "1"}, b"Needs you (1)")]
)
def test_a_terminal_gets_colours_unless_it_declines(repo, env, heading):
    repo.configure("exit 1", attempts=1)
    repo.add("a")
    repo.run(expect=1)
    screen, terminal = pty.openpty()
    subprocess.run([TOWPATH, "status"], cwd=repo.root, env={**repo.env, **env}, stdout=terminal, check=True)
    os.close(terminal)
    with open(screen, "rb") as lines:
        assert lines.readline().rstrip() == heading


def test_a_run_ends_with_the_verdict_on_its_own_work(repo):
    repo.add_remote()
    (repo.root / "unrelated").touch()
    repo.configure()
    repo.add("a")
    assert "git push" in repo.run().stdout
    repo.git("push", "-q")
    repo.configure(land="push")
    repo.add("b")
    assert repo.json("run")["convergence"]["verdict"] == "converged"


def test_escape_sequences_from_tickets_and_agents_never_reach_the_terminal(repo):
    repo.configure(r"printf '\033]0;owned\007\033[2Jhello\n'; exit 1", attempts=1)
    repo.cli("add", "Red \x1b[31malert", "--id", "a", "--body", "\x1b[2J\x9b2J")
    output = "".join(
        repo.cli(*args, expect=None).stdout for args in (["run"], ["status"], ["show", "a"], ["logs", "a"])
    )
    assert "hello" in output and not re.search("[\x1b\x07\x9b]", output)


def test_a_terminal_gets_a_live_table_and_closing_it_costs_nothing(repo):
    repo.configure(HELD)
    repo.add("a")
    screen, terminal = pty.openpty()
    engine = subprocess.Popen(
        [sys.executable, "-c", ON_A_TERMINAL, str(terminal), TOWPATH, "run"],
        cwd=repo.root,
        env={**repo.env, "TERM": "xterm"},
        pass_fds=[terminal],
    )
    os.close(terminal)
    seen = b""
    while not (b"working on a" in seen and b"1/4 slots" in seen):
        seen += os.read(screen, 4096)
    os.close(screen)
    repo.release("a")
    repo.finish(engine)
    assert (repo.landed(), repo.starts()) == (["a"], ["a build"])


def test_logs_follows_until_the_ticket_lands(repo):
    repo.configure(HELD, check="echo all green")
    repo.add("a")
    engine = repo.start()
    repo.reached("a")
    logs = subprocess.Popen(
        [TOWPATH, "logs", "a", "-f"], cwd=repo.root, env=repo.env, stdout=subprocess.PIPE, text=True
    )
    assert next(line for line in logs.stdout if "working" in line) == "working on a\n"
    repo.release("a")
    rest = logs.stdout.read()
    assert rest.index("finishing") < rest.index("\nall green") and logs.wait() == 0
    repo.finish(engine)


def test_dry_run_shows_order_permissions_and_pushes_and_starts_nothing(repo):
    repo.add_remote()
    repo.configure(land="push", slots=2)
    repo.add("a", "b", "c")
    repo.add("overlaps", writes=["a.*"])
    repo.add("last", after="c")
    text = repo.run("--dry-run").stdout
    assert "  1. a, b\n  2. c, overlaps\n  3. last\n" in text
    assert "agent runs with your own rights" in text and "push to main on origin" in text
    assert repo.starts() == [] and "towpath" not in repo.git("ls-remote", "origin")


def test_detach_pause_resume_and_drain(repo):
    repo.configure(HELD, slots=1)
    repo.add("a", "b", "c")
    assert "background" in repo.run("--detach").stdout
    repo.reached("a")
    repo.cli("pause")
    repo.release("a")
    repo.until_state("a", "landed")
    assert "paused" in repo.ticket("b")["reason"]
    repo.cli("resume")
    repo.reached("b")
    repo.cli("stop", "--drain")
    repo.release("b")
    until(lambda: not repo.json("status")["engine"]["running"])
    assert (repo.landed(), repo.ticket("c")["state"]) == (["a", "b"], "queued")
    assert "No engine" in repo.cli("pause", expect=1).stderr


def test_the_shell_completes_commands_and_ticket_ids(repo):
    repo.add("login", "other")
    script = 'eval "$(towpath completion bash)"; COMP_WORDS=({}); COMP_CWORD={}; '
    script += "_towpath_completion towpath; echo $COMPREPLY"
    assert repo.sh(script.format("towpath stat", 1)) == "status"
    assert repo.sh(script.format("towpath show lo", 2)) == "login"


def test_the_command_reference_is_current():
    """Set UPDATE_DOCS=1 to write it."""
    parts = ["# Commands\n\nGenerated from `towpath COMMAND --help`."]
    root = click.Context(towpath, info_name="towpath", terminal_width=100, **towpath.context_settings)
    for title, names in SECTIONS.items():
        parts.append(f"## {title}")
        for name in names:
            command = towpath.get_command(root, name)
            parts.append(f"### {name}\n\n```\n{command.get_help(click.Context(command, root, name))}\n```")
    page, text = Path(__file__).parents[2] / "docs/commands.md", "\n\n".join(parts) + "\n"
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(text)
    assert page.read_text() == text


@pytest.mark.parametrize("command", ["run", pytest.param("demo", marks=pytest.mark.thorough)])
def test_open_shows_the_run_in_a_browser(repo, command):
    visit = f"open({str(repo.out / 'page')!r}, 'wb').write(urllib.request.urlopen(sys.argv[1]).read())"
    browser = repo.script("browser", f"#!{sys.executable}\nimport sys, urllib.request\n{visit}\n")
    repo.configure(f'until [ -s "$OUT/page" ]; do sleep 0.05; done; {WRITE_OWN_FILE}')
    repo.add("a")
    assert "The Cockpit: http://127.0.0.1:" in repo.cli(command, "--open", env={"BROWSER": browser}).stderr
    assert "<html" in repo.read("page")
