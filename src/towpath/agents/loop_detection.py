"""Notices an agent that burns turns: refused again and again, repeating itself, or sleeping and polling."""

import re
from collections import Counter
from typing import NamedTuple

from towpath.model import Activity, one_line
from towpath.model.settings import Limits

_EDIT = re.compile(r"(?:Edit|Write|NotebookEdit): ")
_SLEEP = re.compile(r"""(?:^|[\s;&|('"])(?:sleep\s+\d|watch\s+-n)""")
_TIMES = re.compile(r"\d+(?::\d\d)+(?:\.\d+)?|\d+(?:\.\d+)? ?(?:ms|s|seconds?|m|minutes?)\b")
_FRESH_TO_RESET = 3

MOST_RESUMES = 2  # of a turn that ended with work still running
# Some programs end their turn at a refusal, and are prompted again.
NUDGES = (
    "That call was refused, and nobody can allow it now. Finish the task in another way. "
    "If there is none, answer with BLOCKED: and the reason.",
) * 3


class Alarm(NamedTuple):
    text: str
    is_final: bool


class LoopDetector:
    """An alarm sounds at half of a limit, and again, finally, at the limit."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._streak: list[Activity] = []
        self._refused: Counter[str] = Counter()
        self._command = ""
        self._seen: set[int] = set()
        self._repeats: Counter[int] = Counter()
        self._sleeps = 0
        self._fresh = 0

    def observe(self, activity: Activity) -> Alarm | None:
        if activity.kind == "ran":
            self._command = activity.text
        elif activity.kind == "refused":
            return self._refusal(activity)
        elif activity.kind == "answered":
            self._streak.clear()
            return self._answer(activity.text)
        return None

    def _refusal(self, activity: Activity) -> Alarm | None:
        self._streak.append(activity)
        self._refused[activity.text] += 1
        times = max(len(self._streak), self._refused[activity.text])
        calls = "; ".join(dict.fromkeys(one_line(each.text, 300) for each in self._streak))
        ways = "; ".join(dict.fromkeys(each.allow for each in self._streak if each.allow))
        advice = f" To allow it, {ways}." if ways else ""
        return _alarm(times, self._limits.refusals, f"was refused {times} times: {calls}.{advice}")

    def _answer(self, answer: str) -> Alarm | None:
        command = self._command
        if _EDIT.match(command):
            self._repeats.clear()
            self._seen.clear()
            self._sleeps = 0
            return None
        shown, most = one_line(command, 300), self._limits.repeats
        if _SLEEP.search(command):
            self._sleeps, self._fresh = self._sleeps + 1, 0
            advice = "Waiting belongs in a stage of kind wait; limits.repeats sets how often that is allowed."
            return _alarm(self._sleeps, most, f"slept and polled {self._sleeps} times: {shown}. {advice}")
        pair = hash((command, _TIMES.sub("", answer)))
        if pair not in self._seen:
            self._seen.add(pair)
            self._repeats.clear()
            self._fresh += 1
            self._sleeps = self._sleeps if self._fresh < _FRESH_TO_RESET else 0
        self._repeats[pair] += 1
        times = self._repeats[pair]
        advice = "limits.repeats sets how often that is allowed."
        return _alarm(times, most, f"repeated one command {times} times and got the same answer: {shown}. {advice}")


def _alarm(times: int, most: int, text: str) -> Alarm | None:
    return Alarm(text, times >= most) if times >= most or times == max(2, (most + 1) // 2) else None
