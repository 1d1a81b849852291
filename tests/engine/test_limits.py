"""Past a stated limit, input is refused or cut at once, and memory stays flat."""

import os
import re
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.repo import WRITE_OWN_FILE, until

from towpath.attempts import process_tree
from towpath.attempts.process_tree import Lines
from towpath.model import text as limits


def test_a_ticket_past_a_limit_is_refused_without_being_read(repo):
    huge = repo.out / "huge.md"
    huge.touch()
    os.truncate(huge, 10**11)
    assert "over 50,000,000 bytes" in repo.cli("add", "--from", huge, expect=2).stderr
    body = "x" * (limits.MOST_BODY + 1)
    assert f"over {limits.MOST_BODY:,} characters" in repo.cli("add", "A", "--body", "-", stdin=body, expect=2).stderr
    assert f"over {limits.MOST_TITLE} characters" in repo.cli("add", "x" * (limits.MOST_TITLE + 1), expect=2).stderr
    repo.cli("add", "x" * limits.MOST_TITLE, "--body", "-", stdin=body[1:])
    assert len(repo.json("status")["tickets"]) == 1


def test_a_result_file_past_the_limit_fails_the_attempt_and_keeps_the_work(repo):
    repo.configure(f'{WRITE_OWN_FILE}; truncate -s 100G "$TOWPATH_RESULT"', attempts=1)
    repo.add("a")
    repo.run(expect=1)
    assert f"over {limits.MOST_FILE:,} bytes" in repo.ticket("a")["reason"]
    assert repo.git("show", "refs/towpath/checkpoints/a:a.txt") == "a"


@given(st.lists(st.text("aé€\r", max_size=9), max_size=6), st.data())
def test_lines_are_the_same_however_the_bytes_arrive(texts, data):
    stream, reader, heard = "\n".join(texts).encode(), Lines(most=12), []
    while stream:
        size = data.draw(st.integers(1, len(stream)))
        heard += reader.feed(stream[:size])
        stream = stream[size:]
    cut = [text if len(text.encode()) <= 12 else process_tree.shortened(text.encode()[:12], 12) for text in texts]
    assert heard + reader.rest() == (cut if texts and texts[-1] else cut[:-1])


def peak(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024


@pytest.mark.slow
def test_an_agent_that_prints_a_gigabyte_leaves_the_memory_flat(repo):
    flood = "head -c 500000000 /dev/zero | tr '\\0' x; echo; yes $(printf %09999d 0) | head -c 500000000"
    repo.configure(f"echo $$ >$OUT/pid; hold before; {flood}; echo; echo The end; hold after; {WRITE_OWN_FILE}")
    repo.add("a")
    engine = repo.start("--watch")
    repo.reached("before")
    supervisor = next(p for p in psutil.Process(int(repo.read("pid"))).parents() if "launcher" in str(p.cmdline()))
    before = peak(engine), peak(supervisor)
    repo.release("before")
    repo.reached("after")
    assert peak(supervisor) - before[1] < 6 * limits.MOST_LINE
    repo.release("after")
    until(repo.landed)
    assert peak(engine) - before[0] < 20_000_000
    (log,) = repo.root.glob(".git/towpath/attempts/*-write/log")
    text = log.read_text()
    assert len(text) < limits.MOST_LOG + 100_000
    assert "this line is over 8,000,000 bytes" in text and text.endswith("The end\n")
