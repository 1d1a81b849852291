"""What the real programs leave behind: jobs in the background, and their sandboxes' placeholder files."""

from contextlib import suppress

import psutil
import pytest
from support.real_agents import KINDS
from support.repo import until
from support.scripted_model import say, shell, write

pytestmark = pytest.mark.real_agents
RESUMED = "Your turn ended while a command of yours was still running"
WORK = [".gitignore", "README.md", "a.txt", "src/kept.txt"]


@pytest.mark.parametrize(("kind", "detach"), [("claude", "nohup"), ("codex", "setsid")])
def test_a_detached_job_is_awaited_and_the_agent_judges_its_result(real, kind, detach):
    job = real.script("job", '#!/bin/sh\n"$OUT/../hold" job\necho 3 passed >result.txt\n')
    real.employ(kind, {"sandbox": False, **({"allow": ["Bash"]} if kind == "claude" else {})})
    start = shell(f"{detach} {job} >/dev/null 2>&1 </dev/null & until [ -e $OUT/at-job ]; do :; done")
    talk = real.at("build", start, say("The tests are running."), shell("mv -v result.txt a.txt"), say("They pass."))
    engine = real.start()
    until(lambda: len(talk.requests) == 2 and not real.programs())
    assert real.ticket("a")["state"] == "running"

    real.release("job")
    real.finish(engine)

    assert RESUMED in talk.requests[2].text
    assert real.on_main("a.txt") == "3 passed"


@pytest.mark.parametrize(
    ("kind", "start"),
    [
        pytest.param("claude", shell("nohup tail -f README.md >/dev/null 2>&1 &"), id="claude-detached"),
        pytest.param("codex", shell("nohup tail -f README.md >/dev/null 2>&1 &"), id="codex-detached"),
        pytest.param("codex", shell("tail -f README.md", yield_time_ms=500), id="codex-unfinished"),
    ],
)
@pytest.mark.sampled
def test_an_agent_is_told_of_the_job_that_its_program_killed(real, kind, start):
    real.employ(kind)
    talk = real.at("build", start, say("The tests are running."), write("a.txt", "judged"), say("Done."))

    real.run()

    assert RESUMED in talk.requests[2].text
    assert "tail -f README.md" in talk.requests[2].text.split(RESUMED)[1]
    assert real.files() == ["README.md", "a.txt"]
    assert len(real.git("worktree", "list").splitlines()) == 1


def hold_in_a_command(real, kind, **settings):
    """Start a run whose agent stays inside one sandboxed command."""
    real.commit({".gitignore": ".idea\n", "src/kept.txt": "kept\n"})
    real.employ(kind, **settings)
    patience = {"yield_time_ms": 30_000} if kind == "codex" else {}
    hold = shell("cd $TOWPATH_CHECKOUT; touch a.txt; tail -f README.md", **patience)
    real.at("build", shell("cd src"), hold, say("Done."))
    engine = real.start()
    until(lambda: list(real.home.glob(".local/state/towpath/repos/*/tickets/*/a.txt")))
    return engine


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_a_program_killed_in_its_sandbox_leaves_no_placeholder(real, kind):
    engine = hold_in_a_command(real, kind)

    for process in real.programs():
        with suppress(psutil.NoSuchProcess):  # a helper of the program ends with it
            process.kill()
    real.finish(engine)

    assert real.files() == WORK
    assert set(real.git("log", "--all", "--format=", "--name-only").split()) == set(WORK)
    assert len(real.git("worktree", "list").splitlines()) == 1
    assert not (real.root / ".git/config.lock").exists()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.sampled
def test_a_checkpoint_taken_during_a_command_holds_no_placeholder(real, kind):
    def saved():
        reference = real.git("for-each-ref", "--format=%(objectname)", "refs/towpath/checkpoints/a")
        return reference and "a.txt" in (files := real.files(reference)) and files

    hold_in_a_command(real, kind, checkpoint={"every": "200ms"})

    assert until(saved) == WORK
