"""Jira Cloud keeps text as trees, in the Atlassian Document Format. These are read as Markdown, and written as text."""

import re
from textwrap import indent
from typing import Any

from towpath.model import Record

_DEEPEST = 50
_INLINE = ("text", "hardBreak", "mention", "emoji", "status", "date", "inlineCard", "mediaInline", "placeholder")


class Node(Record, frozen=True):
    type: str
    text: str = ""
    content: list["Node"] = []
    attrs: dict[str, Any] = {}
    marks: list["Node"] = []


def markdown(node: Node, depth: int = 0) -> str:
    """A kind of node that is not known still gives its text."""
    if depth > _DEEPEST:
        return "[nested too deeply to be read]"
    parts, attrs = [markdown(child, depth + 1) for child in node.content], node.attrs
    is_line = any(child.type in _INLINE for child in node.content)
    inner = "".join(parts) if is_line else "\n\n".join(filter(None, parts))
    match node.type:
        case "text":
            return _marked(node)
        case "hardBreak":
            return "\n"
        case "heading":
            return f"{'#' * (attrs['level'] if attrs.get('level') in range(1, 7) else 2)} {inner}"
        case "codeBlock":
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", inner))])
            return f"{fence}\n{inner}\n{fence}"
        case "bulletList" | "taskList" | "decisionList":
            return "\n".join(f"- {indent(part, '  ').lstrip()}" for part in parts)
        case "orderedList":
            return "\n".join(f"{number}. {indent(part, '    ').lstrip()}" for number, part in enumerate(parts, 1))
        case "taskItem":
            return f"[{'x' if attrs.get('state') == 'DONE' else ' '}] {inner}"
        case "blockquote":
            return indent(inner, "> ")
        case "table":
            return "\n".join(parts)
        case "tableRow":
            return f"| {' | '.join(' '.join(part.split()) for part in parts)} |"
        case "media" | "mediaInline":
            return "[an attachment, which was not fetched]"
    label = next((str(attrs[key]) for key in ("text", "url", "title", "shortName") if attrs.get(key)), "")
    return "\n\n".join(filter(None, (label, inner)))


def _marked(node: Node) -> str:
    marks = {mark.type: mark.attrs for mark in node.marks}
    text = f"`{node.text}`" if "code" in marks else node.text
    text = f"~~{text}~~" if "strike" in marks else text
    return f"[{text}]({marks['link'].get('href', '')})" if "link" in marks else text


def document(text: str) -> dict[str, object]:
    """Only text nodes, so nothing in it can be a mention or a macro."""
    lines = [line for line in text.split("\n") if line.strip()]
    paragraphs = [{"type": "paragraph", "content": [{"type": "text", "text": line}]} for line in lines]
    return {"type": "doc", "version": 1, "content": paragraphs}


def wiki(text: str) -> str:
    """For Data Center, which reads a comment as wiki markup."""
    inner = re.sub(r"(?i)\{(?=noformat)", "{ ", text)
    return f"{{noformat}}\n{inner}\n{{noformat}}"
