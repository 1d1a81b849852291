// One ticket in the digest: what its builder says of it, its size, evidence and cost, and why to look closer.

import { commentsOn } from "./comments.js";
import { h } from "./dom.js";
import { compact, cost, count, tokens } from "./format.js";
import { icon } from "./icons.js";
import { readingHref } from "./night.js";
import { prose, tally } from "./parts.js";
import { readButton } from "./read-mark.js";

export function digestEntry(entry, board) {
  const look = entry.is_read ? "read" : entry.attention.length > 0 && entry.state === "landed" && "risky";
  return h("li.digested", { key: entry.id, class: look, "aria-label": entry.id, "data-ticket": entry.id },
    h("div.gist",
      h("a.title", { href: readingHref(entry), title: entry.title }, entry.subject || entry.title),
      entry.summary && h("p.summary", prose(entry.summary)),
      attention(entry),
      figures(entry, board)),
    readButton(entry));
}

export function attention({ attention: reasons }) {
  return reasons.length > 0 && h("ul.attention", { "aria-label": "Reasons for attention" },
    reasons.map((reason) => h("li", icon("warning"), h("p", prose(reason)))));
}

export function figures(entry, board) {
  const { id, files, evidence, usage } = entry;
  const spent = usage.cost_usd != null ? cost(usage) : tokens(usage) > 0 && `${compact(tokens(usage))} tokens`;
  const unsent = commentsOn(board.name, id).written().length;
  return h("div.meta.figures-line",
    h("span.ticket-id", id),
    files > 0 && h("span", tally(entry), ` in ${count(files, "file")}`),
    spent && h("span", spent),
    evidence && h("span", prose(evidence)),
    unsent > 0 && h("span.unsent", count(unsent, "unsent comment")));
}
