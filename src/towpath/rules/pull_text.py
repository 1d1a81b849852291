"""The text of a pull request."""

from towpath.model.settings import Settings
from towpath.model.text import one_line
from towpath.model.ticket import Ticket
from towpath.rules.forge_text import inert, inert_line
from towpath.rules.messages import commit_message

_MOST_TEXT = 20_000


def title(ticket: Ticket) -> str:
    return inert_line(one_line(ticket.title, 240))


def message(ticket: Ticket, *, with_trailer: bool = True) -> str:
    """Forges act on the words of a commit message too."""
    return commit_message(
        title(ticket), inert_line(ticket.summary or ticket.body), ticket_id=ticket.id if with_trailer else ""
    )


def body(ticket: Ticket, settings: Settings, base: str) -> str:
    parts = [f"Ticket `{ticket.id}`" + (f", for {ticket.issue.url}" if ticket.issue else "")]
    parts += [f"Stacked on `{base}`: merge that first."] * (base != settings.base)
    for heading, text in (("The ticket", ticket.body), ("What the builder says", ticket.summary)):
        parts += [f"### {heading}\n\n{inert(text[:_MOST_TEXT])}"] if text else []
    names = list(settings.stages[:-1])
    names.insert(names.index("build") + 1, "check")
    rows = ["| Stage | Result | By | Commit |", "|---|---|---|---|"]
    for name in names:
        receipt = ticket.receipts.get(name)
        by = inert_line(receipt.by).replace("|", " ") if receipt else ""
        rows.append(
            f"| {name} | {receipt.result} | {by} | `{receipt.commit[:10]}` |"
            if receipt
            else f"| {name} | not run | | |"
        )
    usage = ticket.usage
    cost = "unknown" if usage.cost_usd is None else f"${usage.cost_usd:,.2f}"
    spent = f"Cost: {cost}. Tokens: {usage.tokens:,}, and {usage.cache_read_tokens:,} read from the cache."
    return "\n\n".join((*parts, "### Receipts\n\n" + "\n".join(rows), spent)) + "\n"
