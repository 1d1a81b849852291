"""Reading what an agent reports. Programs do not all enforce a schema, so nothing here trusts the shape."""

import re
from typing import Any

from towpath.agents.adapter import json_object, parts
from towpath.model import one_line, plain
from towpath.model.attempt import Finding, Report, Role, Trouble

_MOST_ITEMS, _MOST_TEXT = 100, 4000
_TEXT: dict[str, Any] = {"type": "string"}
_TEXTS: dict[str, Any] = {"type": "array", "items": _TEXT}


def schema(role: Role, *, strict: bool) -> dict[str, Any] | None:
    """A strict schema requires every property, as OpenAI's API demands."""

    def record(properties: dict[str, Any], required: list[str]) -> dict[str, Any]:
        closed = {"required": list(properties), "additionalProperties": False} if strict else {"required": required}
        return {"type": "object", "properties": properties, **closed}

    if role == "brief":
        return record({"writes": _TEXTS, "questions": _TEXTS, "summary": _TEXT}, ["writes"])
    if role != "review":
        return None
    kind = {"type": "string", "enum": ["defect", "secret", "personal_data"]}
    finding = record({"text": _TEXT, "path": _TEXT, "kind": kind}, ["text"])
    findings = {"type": "array", "items": finding if strict else {"anyOf": [finding, _TEXT]}}
    verdict = {"type": "string", "enum": ["pass", "fail"]}
    accepted = {"type": "array", "items": record({"id": _TEXT, "why": _TEXT}, ["id", "why"])}
    return record({"verdict": verdict, "findings": findings, "accepted": accepted, "summary": _TEXT}, ["verdict"])


def from_object(data: dict[str, Any]) -> Report:
    verdict = _text(data.get("verdict")).lower()
    return Report(
        verdict="pass" if verdict == "pass" else "fail" if verdict == "fail" else None,
        findings=tuple(_finding(item) for item in _items(data.get("findings"))[:_MOST_ITEMS]),
        writes=tuple(filter(None, map(_text, _items(data.get("writes"))))),
        questions=tuple(filter(None, map(_text, _items(data.get("questions"))[:_MOST_ITEMS]))),
        summary=_text(data.get("summary")),
        accepted={
            _text(item.get("id")): one_line(why, 1000)
            for item in parts(data.get("accepted"))[:_MOST_ITEMS]
            if (why := _text(item.get("why")))
        },
    )


def from_message(text: str, role: Role) -> Report:
    """A last message: the summary of a writer's work, or a judge's JSON, perhaps in a code fence at its end."""
    fenced = text.split("```")[-2].removeprefix("json") if text.rstrip().endswith("```") else ""
    data = None if role == "write" else json_object(text) or json_object(fenced)
    return Report(summary=_text(text)) if data is None else from_object(data)


def block_in(text: str) -> Trouble | None:
    """The prompts ask an agent that cannot go on to say so in this form."""
    found = re.search(r"(?ms)^[*# ]*BLOCKED[*]*:[* ]*(.+)", text)
    return Trouble("blocked", _text(found[1])) if found else None


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: object) -> str:
    return "" if value is None else plain(str(value)[:_MOST_TEXT]).strip()


def _finding(item: object) -> Finding:
    if not isinstance(item, dict):
        return Finding(_text(item))
    kind = re.sub(r"[ -]", "_", _text(item.get("kind")).lower())
    return Finding(_text(item.get("text") or item), _text(item.get("path")), kind)
