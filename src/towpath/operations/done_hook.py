"""`done` as Claude Code's Stop hook: it sends the agent back once, and then tells the person."""

import os
from collections.abc import Callable
from pathlib import Path

from towpath.agents.adapter import json_object
from towpath.model.problem import Problem
from towpath.model.text import plain
from towpath.rules.completion import Done
from towpath.workers.environment import CHECKOUT_MARKER

_TO_THE_AGENT = (
    "`towpath done` says that work is unfinished. Finish the part that is yours, as far as you have been allowed to. "
    "Leave other people's worktrees, branches and tickets alone, and tell the user plainly what remains."
)


def reply(event_text: str, judge: Callable[[Path | None], Done]) -> dict[str, str]:
    """What to print, with exit status 0: Claude Code takes status 2 for a refusal to stop, whatever its cause."""
    if os.environ.get(CHECKOUT_MARKER):  # the engine commits and pushes for its own agents
        return {}
    event = json_object(event_text) or {}
    folder = event.get("cwd")
    try:
        done = judge(Path(folder) if isinstance(folder, str) else None)
    except (Problem, OSError) as error:
        return {"systemMessage": plain(f"`towpath done` could not judge the work. {error}")}
    if done.verdict == "done":
        return {}
    open_questions = [question for question in done.questions if question.status in ("fail", "unknown")]
    # Only an explicit false is a first stop: an input that we cannot read must not start a loop.
    if done.verdict == "not_done" and event.get("stop_hook_active") is False:
        parts = (f"{q.name}: {q.status}\n{q.evidence}\nRemedy: {q.remedy}" for q in open_questions)
        return {"decision": "block", "reason": plain("\n\n".join((_TO_THE_AGENT, *parts)))}
    summary = ", ".join(f"{question.name}: {question.status}" for question in open_questions)
    return {"systemMessage": f"The work is not known to be done ({summary}). See `towpath done`."}
