import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support.yard import TOWPATH, WRITE_OWN_FILE, until

from towpath.cli.commands import SECTIONS, towpath

HELD = f"echo working on $T; hold $T; echo finishing; {WRITE_OWN_FILE}"
ON_A_TERMINAL = "import os, sys; os.login_tty(int(sys.argv[1])); os.execv(sys.argv[2], sys.argv[2:])"


def test_status_puts_what_needs_a_person_first_with_a_command_to_paste(yard):
    yard.configure(f'[ $T = good ] || [ -e "$OUT/mended" ] && {WRITE_OWN_FILE}', attempts=1)
    yard.add("good", "bad")
    yard.run(expect=1)
    (yard.repo / "deep").mkdir()
    for folder in (yard.repo / "deep", yard.ticket("bad")["worktree"]):
        text = yard.cli("status", cwd=folder).stdout
        assert text.startswith("Needs you (1)\n  bad") and "Landed (1)" in text
    (yard.out / "mended").touch()
    yard.sh(re.search(r"towpath retry .*", text)[0])
    assert yard.json("run")["ok"]


@pytest.mark.parametrize("flags", [[], ["--all"], ["--json"], ["--json", "--all"]])
def test_status_says_the_same_without_the_parser(yard, flags):
    yard.configure()
    yard.add_many(51)
    quick, parsed = (yard.cli("status", *flags, *more, env={"PYTHONPROFILEIMPORTTIME": "1"}) for more in ([], ["--"]))
    assert quick.stdout == parsed.stdout and ("t50" in quick.stdout) == bool(flags)
    assert "click" in parsed.stderr and "click" not in quick.stderr


def test_status_ends_quietly_when_its_reader_has_gone(yard):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([TOWPATH, "status"], cwd=yard.repo, env=yard.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("env", "heading"), [({}, b"\x1b[33m\x1b[1mNeeds you (1)\x1b[0m"), ({"NO_COLOR": "1"}, b"Needs you (1)")]
)
def test_a_terminal_gets_colours_unless_it_declines(yard, env, heading):
    yard.configure("exit 1", attempts=1)
    yard.add("a")
    yard.run(expect=1)
    screen, terminal = pty.openpty()
    subprocess.run([TOWPATH, "status"], cwd=yard.repo, env={**yard.env, **env}, stdout=terminal, check=True)
    os.close(terminal)
    with open(screen, "rb") as lines:
        assert lines.readline().rstrip() == heading


def test_a_run_ends_with_the_verdict_on_its_own_work(yard):
    yard.add_remote()
    (yard.repo / "unrelated").touch()
    yard.configure()
    yard.add("a")
    assert "git push" in yard.run().stdout
    yard.git("push", "-q")
    yard.configure(land="push")
    yard.add("b")
    assert yard.json("run")["convergence"]["verdict"] == "converged"


def test_escape_sequences_from_tickets_and_agents_never_reach_the_terminal(yard):
    yard.configure(r"printf '\033]0;owned\007\033[2Jhello\n'; exit 1", attempts=1)
    yard.cli("add", "Red \x1b[31malert", "--id", "a", "--body", "\x1b[2J\x9b2J")
    output = "".join(
        yard.cli(*args, expect=None).stdout for args in (["run"], ["status"], ["show", "a"], ["logs", "a"])
    )
    assert "hello" in output and not re.search("[\x1b\x07\x9b]", output)


def test_a_terminal_gets_a_live_table_and_closing_it_costs_nothing(yard):
    yard.configure(HELD)
    yard.add("a")
    screen, terminal = pty.openpty()
    engine = subprocess.Popen(
        [sys.executable, "-c", ON_A_TERMINAL, str(terminal), TOWPATH, "run"],
        cwd=yard.repo,
        env={**yard.env, "TERM": "xterm"},
        pass_fds=[terminal],
    )
    os.close(terminal)
    seen = b""
    while not (b"working on a" in seen and b"1/4 slots" in seen):
        seen += os.read(screen, 4096)
    os.close(screen)
    yard.release("a")
    yard.finish(engine)
    assert (yard.landed(), yard.starts()) == (["a"], ["a build"])


def test_logs_follows_until_the_ticket_lands(yard):
    yard.configure(HELD, check="echo all green")
    yard.add("a")
    engine = yard.start()
    yard.reached("a")
    logs = subprocess.Popen(
        [TOWPATH, "logs", "a", "-f"], cwd=yard.repo, env=yard.env, stdout=subprocess.PIPE, text=True
    )
    assert next(line for line in logs.stdout if "working" in line) == "working on a\n"
    yard.release("a")
    rest = logs.stdout.read()
    assert rest.index("finishing") < rest.index("\nall green") and logs.wait() == 0
    yard.finish(engine)


def test_dry_run_shows_order_permissions_and_pushes_and_starts_nothing(yard):
    yard.add_remote()
    yard.configure(land="push", slots=2)
    yard.add("a", "b", "c")
    yard.add("overlaps", writes=["a.*"])
    yard.add("last", after="c")
    text = yard.run("--dry-run").stdout
    assert "  1. a, b\n  2. c, overlaps\n  3. last\n" in text
    assert "agent runs with your own rights" in text and "push to main on origin" in text
    assert yard.starts() == [] and "towpath" not in yard.git("ls-remote", "origin")


def test_detach_pause_resume_and_drain(yard):
    yard.configure(HELD, slots=1)
    yard.add("a", "b", "c")
    assert "background" in yard.run("--detach").stdout
    yard.reached("a")
    yard.cli("pause")
    yard.release("a")
    yard.until_state("a", "landed")
    assert "paused" in yard.ticket("b")["reason"]
    yard.cli("resume")
    yard.reached("b")
    yard.cli("stop", "--drain")
    yard.release("b")
    until(lambda: not yard.json("status")["engine"]["running"])
    assert (yard.landed(), yard.ticket("c")["state"]) == (["a", "b"], "queued")
    assert "No engine" in yard.cli("pause", expect=1).stderr


def test_the_shell_completes_commands_and_ticket_ids(yard):
    yard.add("login", "other")
    script = 'eval "$(towpath completion bash)"; COMP_WORDS=({}); COMP_CWORD={}; '
    script += "_towpath_completion towpath; echo $COMPREPLY"
    assert yard.sh(script.format("towpath stat", 1)) == "status"
    assert yard.sh(script.format("towpath show lo", 2)) == "login"


def test_the_command_reference_is_current():
    """Set UPDATE_DOCS=1 to write it."""
    parts = ["# Commands\n\nGenerated from `towpath COMMAND --help`."]
    root = click.Context(towpath, info_name="towpath", terminal_width=100, max_content_width=100)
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
def test_open_shows_the_run_in_a_browser(yard, command):
    visit = f"open({str(yard.out / 'page')!r}, 'wb').write(urllib.request.urlopen(sys.argv[1]).read())"
    browser = yard.script("browser", f"#!{sys.executable}\nimport sys, urllib.request\n{visit}\n")
    yard.configure(f'until [ -s "$OUT/page" ]; do sleep 0.05; done; {WRITE_OWN_FILE}')
    yard.add("a")
    assert "The Cockpit: http://127.0.0.1:" in yard.cli(command, "--open", env={"BROWSER": browser}).stderr
    assert "<html" in yard.read("page")
