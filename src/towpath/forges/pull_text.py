"""The text of a pull request."""

from towpath.core import Ticket
from towpath.git.commit_messages import commit_message, words_of
from towpath.model import Settings, one_line
from towpath.model.forge_text import inert, inert_line

_MOST_TEXT = 20_000


def title(ticket: Ticket) -> str:
    return inert_line(one_line(ticket.words[0], 240))


def message(ticket: Ticket, *, with_trailer: bool = True) -> str:
    """Forges act on the words of a commit message too."""
    subject, text = words_of(ticket)
    trailer = ticket.id if with_trailer else ""
    return commit_message(inert_line(one_line(subject, 240)), inert_line(text), ticket_id=trailer)


def body(ticket: Ticket, settings: Settings, base: str, evidence: list[str]) -> str:
    parts = [f"Ticket `{ticket.id}`" + (f", for {ticket.issue.url}" if ticket.issue else "")]
    parts += [f"Stacked on `{base}`: merge that first."] * (base != settings.base)
    for heading, text in (("The ticket", ticket.request.body), ("What the builder says", ticket.change.summary)):
        parts += [f"### {heading}\n\n{inert(text[:_MOST_TEXT])}"] if text else []
    parts.append("### Evidence\n\n" + inert("\n".join(evidence)[:_MOST_TEXT]))
    names = list(settings.stages[:-1])
    names.insert(names.index("build") + 1, "check")
    rows = ["| Stage | Result | By | Commit |", "|---|---|---|---|"]
    for name in names:
        receipt = ticket.receipts.by_name().get(name)
        by = inert_line(receipt.by).replace("|", " ") if receipt else ""
        cells = f"{receipt.result} | {by} | `{receipt.commit[:10]}`" if receipt else "not run | |"
        rows.append(f"| {name} | {cells} |")
    usage = ticket.spend.usage
    cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:,.2f}"
    spent = f"Cost: {cost}. Tokens: {usage.tokens:,}, and {usage.cache_read_tokens:,} read from the cache."
    return "\n\n".join((*parts, "### Receipts\n\n" + "\n".join(rows), spent)) + "\n"
