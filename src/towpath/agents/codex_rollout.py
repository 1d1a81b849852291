"""Codex's own record of a session. It has what the event stream lacks: usage as it grows, and when a limit ends."""

from pathlib import Path
from typing import Any

from towpath.agents.adapter import json_object, number, part


class Rollout:
    """The file is no public format, so all that it tells is optional."""

    def __init__(self, home: Path, thread: str) -> None:
        self.total_usage: dict[str, Any] = {}
        self.resets_at: float | None = None
        self.last_call = ""
        self._sessions = home / "sessions"
        self._thread = thread
        self._path: Path | None = None
        self._offset = 0

    def catch_up(self) -> None:
        try:
            files = self._sessions.glob("*/*/*/rollout-*.jsonl")
            self._path = self._path or next((path for path in files if path.stem.endswith(f"-{self._thread}")), None)
            if self._path is None:
                return
            with self._path.open("rb") as file:
                file.seek(self._offset)
                while (line := file.readline()).endswith(b"\n"):
                    self._offset += len(line)
                    self._take(part(json_object(line.decode("utf-8", "replace")), "payload"))
        except OSError:
            return

    def _take(self, record: dict[str, Any]) -> None:
        if record.get("type") == "task_started":
            self.resets_at, self.last_call = None, ""
        elif record.get("type") in ("function_call", "custom_tool_call"):
            self.last_call = str(record.get("arguments") or record.get("input") or "")
        elif record.get("type") == "token_count":
            self.total_usage = part(record, "info", "total_token_usage") or self.total_usage
            windows = (part(record, "rate_limits", name) for name in ("primary", "secondary"))
            full = (window for window in windows if (number(window.get("used_percent")) or 0) >= 100)
            self.resets_at = max((number(window.get("resets_at")) or 0 for window in full), default=0) or None
