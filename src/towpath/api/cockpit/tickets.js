// Every ticket, a page at a time, by state and by words.

import { get } from "./api.js";
import { h } from "./dom.js";
import { CLOSED, STATES, ago, cost, number, short } from "./format.js";
import { badge, choice, empty, forgeLinks, pageHeading, prose, titleLink } from "./parts.js";
import { readChip } from "./read-mark.js";
import { redraw, refresh } from "./screen.js";

const PAGE = 50;

export function ticketsPage(query) {
  const state = query.get("state") in STATES ? query.get("state") : "";
  let wanted = { state, q: query.get("q") ?? "", offset: Math.max(0, parseInt(query.get("offset")) || 0) };
  let found;

  async function load() {
    const asked = wanted;
    const answer = await get("tickets", { ...asked, limit: PAGE });
    if (asked !== wanted) return;
    found = answer;
    if (!found.tickets.length && found.offset) want({});
  }

  function want(change) {
    wanted = { ...wanted, offset: 0, ...change };
    history.replaceState(null, "", `#/tickets?${new URLSearchParams(Object.entries(wanted).filter(([, on]) => on))}`);
    redraw();
    refresh();
  }

  function filters(counts) {
    const states = Object.entries(STATES).map(([name, label]) => [name, [label, h("span", number(counts[name]))]]);
    const created = (node) => {
      node.value = wanted.q;
      if (query.has("search")) queueMicrotask(() => node.focus());
    };
    const oninput = (event) => want({ q: event.target.value });
    return h("div.filters",
      choice("State", [["", "All"], ...states], wanted.state, (name) => want({ state: name })),
      h("input", { type: "search", maxlength: 300, placeholder: "Search", "aria-label": "Search", created, oninput }));
  }

  function pager({ offset, tickets, total, next_offset: next }) {
    const turn = (label, to) => {
      const onclick = () => to != null && (want({ offset: to }), scrollTo(0, 0));
      return h("button", { "aria-disabled": to == null && "true", onclick }, label);
    };
    return total > PAGE && h("div.pager",
      h("p.muted", `${number(offset + 1)}–${number(offset + tickets.length)} of ${number(total)}`),
      turn("Previous", offset ? Math.max(0, offset - PAGE) : null),
      turn("Next", next));
  }

  function nothing() {
    return wanted.q || wanted.state
      ? empty("No ticket matches", "Every word must be in the id or the title. Try fewer words, or another state.")
      : empty("No tickets yet", "Press `n` to write one, or queue a folder of them with `towpath add --from PATH`.");
  }

  const view = (board) => [
    pageHeading("Tickets", "Those that need you come first."),
    filters(board.counts),
    found?.total ? [h("ul.card.list", { "aria-label": "Tickets" }, found.tickets.map(line)), pager(found)] : nothing(),
  ];
  return { load, view };
}

function line(row) {
  const closing = row.state === "landed" && row.commit ? `As \`${short(row.commit)}\`, ` : "";
  const isClosed = CLOSED.includes(row.state);
  const why = isClosed ? closing + ago(row.since) : (row.reason ?? `${row.doing} at ${row.stage}`);
  return h("li.listed", { key: row.id },
    badge(row.state),
    h("div.name", titleLink(row), h("div.meta", h("span.ticket-id", row.id), readChip(row), forgeLinks(row))),
    h("p.why.muted", prose(why)),
    h("span.cost", row.usage.cost_usd != null && cost(row.usage)));
}
