"""Reading what an agent reports. Programs do not all enforce a schema, so nothing here trusts the shape."""

import re
from typing import Any

from towpath.agents.adapter import json_object, parts
from towpath.model import one_line, plain, replace
from towpath.model.attempt import Finding, Proposal, Report, Role, Trouble
from towpath.model.text import MOST_BODY

_MOST_ITEMS, _MOST_TEXT, _MOST_LINE = 100, 4000, 200
_TEXT: dict[str, Any] = {"type": "string"}
_TEXTS: dict[str, Any] = {"type": "array", "items": _TEXT}


def _marked(word: str, rest: str) -> re.Pattern[str]:
    """A line that starts with the word, however a model dresses that in Markdown."""
    return re.compile(rf"^[-*#` ]*{word}[*`]*:[*` ]*{rest}", re.MULTILINE)


_BLOCKED, _NO_CHANGE = _marked("BLOCKED", "((?s:.+))"), _marked("NO[ _]CHANGE", "")
_SUBJECT, _FOLLOW_UP = _marked("SUBJECT", r"(.+)\n?"), _marked("FOLLOW[- _]?UP", r"(.+(?:\n[ \t]+\S.*)*)\n?")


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
    follow_ups = {"type": "array", "items": record({"title": _TEXT, "body": _TEXT}, ["title"])}
    fields = {"verdict": verdict, "findings": findings, "accepted": accepted, "follow_ups": follow_ups}
    return record({**fields, "summary": _TEXT}, ["verdict"])


def from_object(data: dict[str, Any]) -> Report:
    verdict, no_change = _text(data.get("verdict")).lower(), data.get("outcome") == "no_change"
    words = (_text(data.get(key), MOST_BODY) for key in (("reason", "summary") if no_change else ("summary",)))
    summary = "\n\n".join(dict.fromkeys(filter(None, words)))
    return Report(
        verdict="pass" if verdict == "pass" else "fail" if verdict == "fail" else None,
        findings=tuple(_finding(item) for item in _items(data.get("findings"))[:_MOST_ITEMS]),
        writes=tuple(filter(None, map(_text, _items(data.get("writes"))))),
        questions=tuple(filter(None, map(_text, _items(data.get("questions"))[:_MOST_ITEMS]))),
        summary=summary,
        subject=one_line(_text(data.get("subject")), _MOST_LINE),
        no_change=no_change and bool(summary),
        follow_ups=_proposals(_items(data.get("follow_ups"))),
        accepted={
            _text(item.get("id")): one_line(why, 1000)
            for item in parts(data.get("accepted"))[:_MOST_ITEMS]
            if (why := _text(item.get("why")))
        },
    )


def from_message(text: str, role: Role) -> Report:
    """A last message: a writer's words, with the marked lines that its prompt offers, or JSON as a command gives."""
    if (data := _object_in(text, role)) is not None:
        return from_object(data)
    text = _text(text, MOST_BODY)
    subject, follow_ups = _SUBJECT.search(text), _proposals(_FOLLOW_UP.findall(text))
    words, marks = _NO_CHANGE.subn("", _FOLLOW_UP.sub("", _SUBJECT.sub("", text, count=1)), count=1)
    report = Report(
        summary=words.strip(), no_change=bool(marks and words.strip() and not subject), follow_ups=follow_ups
    )
    return replace(report, subject=one_line(subject[1].strip("*` "), _MOST_LINE)) if subject else report


def _object_in(text: str, role: Role) -> dict[str, Any] | None:
    """Perhaps in a code fence at its end. A writer may only be showing some JSON of the project's."""
    fenced = text.split("```")[-2].removeprefix("json") if text.rstrip().endswith("```") else ""
    if role != "write":
        return json_object(text) or json_object(fenced)
    data = json_object(fenced) or {}
    return json_object(text) or (data if data.get("outcome") in ("no_change", "blocked") else None)


def block_in(text: str) -> Trouble | None:
    """The prompts ask an agent that cannot go on to say so in this form."""
    if found := _BLOCKED.search(text):
        return Trouble("blocked", _text(found[1], MOST_BODY))
    return block_of(_object_in(text, "write") or {})


def block_of(data: dict[str, Any]) -> Trouble | None:
    return Trouble("blocked", _text(data.get("reason"), MOST_BODY)) if data.get("outcome") == "blocked" else None


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _text(value: object, most: int = _MOST_TEXT) -> str:
    return "" if value is None else plain(str(value)[:most]).strip()


def _proposals(items: list[Any]) -> tuple[Proposal, ...]:
    found = []
    for item in items[:_MOST_ITEMS]:
        first, _, rest = ("", "", "") if isinstance(item, dict) else _text(item).partition("\n")
        title, body = (_text(item.get("title")), _text(item.get("body"))) if isinstance(item, dict) else (first, rest)
        lines = (*[title] * (len(title) > _MOST_LINE), *map(str.strip, body.splitlines()))
        found.append(Proposal(one_line(title, _MOST_LINE), "\n".join(lines).strip()))
    return tuple(proposal for proposal in found if proposal.title)


def _finding(item: object) -> Finding:
    if not isinstance(item, dict):
        return Finding(_text(item))
    kind = re.sub(r"[ -]", "_", _text(item.get("kind")).lower())
    return Finding(_text(item.get("text") or item), _text(item.get("path")), kind)
